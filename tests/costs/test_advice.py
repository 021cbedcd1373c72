"""On each release where a rule reports a row of the table, the remedy that it names is measured to cure it."""

import pytest

from tests.fronts import lay_out
from tests.rules.pages import BAD, example
from tfleaklint import check
from tfleaklint.costs import Costs
from tfleaklint.costs.measurements import releases

# For each rule: its example's row, and for the words of each advice the cure that stands for them.
ADVICE = {
    "TFL102": ("graph-op", {"build it once": "hoist"}),
    "TFL201": ("model-trained", {"; call `keras.backend.clear": "clear-session", "; train each one": "child-process"}),
    "TFL202": ("interactive-session", {"close it": "close"}),
    "TFL203": ("compile-again", {"compile it once": "compile-once", "variables back": "reset-optimizer"}),
    "TFL206": ("layer", {"make it once": "hoist"}),
    "TFL207": ("history-kept", {"keep only its `.history`": "history-dict"}),
    "TFL208": ("predict-per-item", {"`predict_on_batch`": "predict-on-batch", "the model itself": "call-model"}),
    "TFL209": ("file-writer", {"close it": "close"}),
    "TFL302": ("cache-of-endless", {"cache before": "cache-before-repeat"}),
    "TFL303": ("dataset-rewrapped", {"from an unchanged one": "from-base", "stage once": "hoist"}),
    "TFL304": ("from-generator", {"once": "hoist", "`from_tensor_slices`": "from-tensor-slices"}),
    "TFL401": ("function-per-turn", {"make it once": "hoist"}),
    "TFL402": ("retrace-on-value", {"pass a tensor": "tensor"}),
    "TFL403": ("retrace-on-shape", {"`input_signature`": "input-signature", "`reduce_retracing": "reduce-retracing"}),
    "TFL404": ("loop-unrolled", {"on the step": "trace-the-step"}),
    "TFL601": ("seeded-random", {"Generator": "generator", "inside one": "in-function"}),
    "TFL602": ("tape-around-loop", {"for each step": "tape-per-step"}),
    "TFL603": ("py-function", {"directly": "direct-call", "numpy_function": "numpy-function"}),
    "TFL604": ("add-loss-per-step", {"the step's own loss": "local-sum"}),
    "TFL605": ("eager-print", {"`print`": "python-print"}),
}
IN_GRAPHS = {"TFL102", "TFL201", "TFL202", "TFL203", "TFL209"}


def is_cured(costs, row, cure):
    """What the cured loop still does, such as a `fit`, keeps a little by itself on some releases."""
    return costs.cures(row, cure) or 8 * costs.cost(row, cure).bytes < costs.cost(row).bytes


@pytest.mark.parametrize("code", ADVICE)
def test_the_advice_cures_wherever_it_is_given(code, tmp_path):
    row, cures = ADVICE[code]
    lay_out(tmp_path, {"a.py": example(code, BAD).code})
    advised = {
        (release.number, cure): is_cured(Costs(release), row, cure)
        for release in releases()
        if not release.tf_keras and (Costs(release).has("eager-by-default") or code in IN_GRAPHS)
        for finding in check([tmp_path / "a.py"], select=[code], tf_version=release.number)
        for words, cure in cures.items()
        if words in finding.message
    }
    assert {cure for _, cure in advised} >= {next(iter(cures.values()))}
    assert [each for each, cured in advised.items() if not cured] == []
