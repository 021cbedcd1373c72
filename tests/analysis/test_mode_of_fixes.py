from tests.fixes.harness import fix

PROGRAM = """\
import os
import numpy as np
import tensorflow as tf
model = tf.keras.models.load_model("a.h5")
if os.environ["EXPORT"]:
    {}
else:
    for name in os.listdir("data"):
        model.predict(np.load(name)[None])
"""


def test_no_fix_rests_on_a_mode_that_holds_for_only_a_part_of_the_program() -> None:
    [in_eager_program] = fix(PROGRAM.format("pass"), unsafe=True).before
    [beside_a_graph] = fix(PROGRAM.format("tf.compat.v1.disable_eager_execution()"), unsafe=True).before
    assert in_eager_program.code == beside_a_graph.code == "TFL208"
    assert in_eager_program.fix is not None
    assert beside_a_graph.fix is None
