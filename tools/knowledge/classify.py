"""Turns the survey's facts about one function or class into a table entry."""

from __future__ import annotations

import re

# The first pattern that matches a class's own name, or one of its bases, settles its entry.
CLASS_KINDS = (
    (r"keras.*\.(Model|Network)$", "model", ""),
    (r"\.(RNNCell|AbstractRNNCell)$", "cell", ""),
    (r"keras.*\.Metric$", "metric", "op variables"),
    (r"keras.*\.Loss$", "loss", ""),
    (r"\.(Layer|BaseAttentionMechanism)$", "layer", ""),
    (r"\.(Optimizer|OptimizerV2|_?BaseOptimizer)$", "optimizer", ""),
    (r"\.Initializer$", "initializer", ""),
    (r"\.QueueBase$", "queue", "op stateful"),
    (r"\.ReaderBase$", "reader", "op stateful"),
    (r"\.LookupInterface$", "table", "op stateful collection"),
    (r"\.Distribution$", "distribution", ""),
    (r"\.DatasetV2$", "dataset", "op"),
    (r"\.StrategyV[12]$|\.Strategy(Base)?$", "strategy", ""),
    (r"\.Estimator(V2)?$", "estimator", ""),
)
RANDOM_OPS = re.compile(
    r"^(Random(?!Dataset|Shuffle[A-Z])|TruncatedNormal|ParameterizedTrunc|Multinomial|SampleDistorted|Fractional\w+Pool$)|CandidateSampler$"
)
VARIABLE_OPS = {"Variable", "VariableV2", "VarHandleOp", "<variables>"}
# TensorFlow marks these as stateful, but they only check, branch, or read or write a variable.
HARMLESS_OPS = re.compile(
    r"^(Assert|If|While|Case|StatefulPartitionedCall|CheckNumerics|TensorArray|Stack|Var|ReadVar|ResourceGather)|Variable"
)
ASSIGNING = re.compile(r"(^|\.)(assign(_add|_sub)?|(batch_)?scatter_\w+|count_up_to|Assign\w*|(Resource)?Scatter\w+)$")


def classify_class(bases: list[str]) -> tuple[str, set[str]]:
    for pattern, kind, flags in CLASS_KINDS:
        if any(re.search(pattern, base) for base in bases):
            return kind, set(flags.split())
    return "unknown", set()


def _side_effects(marks: set[str], stateful_ops: set[str]) -> set[str]:
    flags = set()
    for mark in marks:
        if RANDOM_OPS.search(mark):
            flags.add("random")
        elif mark in VARIABLE_OPS:
            flags.add("variables")
        elif mark == "<collection>":
            flags.add("collection")
        elif mark in stateful_ops and not HARMLESS_OPS.search(mark):
            flags.add("stateful")
    return flags


def _adds_nodes(facts: dict) -> bool:
    if "raw" in facts:
        return True
    if facts["trial"]:
        return bool(facts["trial"]["ops"]) or (facts["trial"]["passthrough"] and "name" in facts["parameters"])
    # No stock arguments fitted: it must be able to reach an op, and either name its op or promise a tensor.
    promised = facts["documented"] in ("tensor", "tensors", "sparse", "operation", "dataset")
    return "<builds>" in facts["reaches"] and (promised or bool({"name", "scope"} & set(facts["parameters"])))


def classify_function(name: str, facts: dict, stateful_ops: set[str]) -> tuple[str, set[str]]:
    if name.startswith("keras.applications.") and name.rsplit(".", 1)[1][0].isupper():
        return "model", {"variables"}
    if ".feature_column." in name and "_column" in name.rsplit(".", 1)[1]:
        return ("unknown" if name.endswith("columns") else "feature_column"), set()
    if "reaches" not in facts or not _adds_nodes(facts):
        return ("dataset" if facts.get("documented") == "dataset" else "unknown"), set()
    seen = facts.get("trial") or {"ops": [], "returns": "unknown", "collects": False, "passthrough": False}
    flags = {"op"} | _side_effects({*seen["ops"], *facts["reaches"]}, stateful_ops)
    if seen["collects"]:
        flags.add("collection")
    if seen["passthrough"]:
        flags.add("passthrough")
    if ASSIGNING.search(name) and not re.search(r"scatter_nd$|ScatterNd(NonAliasingAdd)?$", name):
        flags.add("assign")
    return facts.get("raw") or (facts["documented"] if seen["returns"] == "unknown" else seen["returns"]), flags


def classify(name: str, facts: dict, stateful_ops: set[str]) -> tuple[str, set[str]]:
    return classify_class(facts["bases"]) if "bases" in facts else classify_function(name, facts, stateful_ops)
