"""The shape of the package: what may import what, and where a rule's code may be written."""

import ast
from collections import Counter

import networkx

from tests.fronts import ROOT
from tfleaklint.catalogue import RULES

PACKAGE = ROOT / "tfleaklint"
TREES = {path.relative_to(PACKAGE): ast.parse(path.read_bytes()) for path in PACKAGE.rglob("*.py")}
PARTS = {path.parts[0].removesuffix(".py") for path in TREES} - {"__init__", "__main__"}


def imported(tree):
    """Imports inside functions, and those for type checkers, count too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def parts_graph():
    graph = networkx.DiGraph()
    for path, tree in TREES.items():
        importer = path.parts[0].removesuffix(".py")
        targets = {name.split(".")[1] for name in imported(tree) if name.startswith("tfleaklint.")}
        graph.add_edges_from((importer, target) for target in (targets & PARTS) - {importer})
    return graph


def test_no_import_cycle_joins_two_subpackages():
    graph = parts_graph()
    assert graph.has_edge("engine", "analysis")
    assert list(networkx.simple_cycles(graph)) == []


def test_the_first_stage_knows_nothing_of_the_second():
    assert not {"rules", "catalogue", "fixes"} & networkx.descendants(parts_graph(), "analysis")


def test_rules_see_facts_and_not_the_analysis():
    assert "analysis" not in parts_graph()["rules"]


def test_each_code_is_written_once():
    texts = Counter(node.value for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.Constant))
    assert {code: texts[code] for code in RULES if texts[code] != 1} == {}
