"""Comments and docstrings change no fix, whatever they say."""

import ast
import re

import pytest

from tests.fixes.harness import fix
from tests.fixes.test_graph_programs import CASES
from tests.fixes.test_resource_programs import KERAS
from tfleaklint.knowledge.reader import libraries

PHRASES = (
    "Supervisor: the lab. TODO: maybe call set_seed, or tf.set_random_seed(1), np.random.seed(1), graph.finalize() "
    "and tf.Graph(). 'add_3:0' 'Placeholder:0' get_layer('dense_1') get_collection('losses') TRAIN_OP vars(self) "
    "validate_shape=False class Sub(Agent): def swap(): __dict__ __slots__ locals() NameError compat.v1 tf.placeholder"
)
WORDS = sorted({word for each in libraries() for listed in each.get("traits", {}).values() for word in listed})
SAMPLE = CASES[::14] + KERAS[::4]


def decided(text):
    result = fix(text, unsafe=True)
    tree = ast.parse(result.text)
    tree.body = [
        each
        for each in tree.body
        if not isinstance(getattr(each, "value", None), ast.Constant) or isinstance(each, ast.Assign)
    ]
    return result.text, ast.unparse(tree), [each.fix and each.fix.applicability for each in result.before]


@pytest.mark.parametrize("case", SAMPLE, ids=lambda case: case.name)
def test_hostile_prose_changes_no_fix(case):
    fixed, *expected = decided(case.text)
    # The names that the fix chose are there too, to tempt it to choose others.
    prose = " ".join([PHRASES, *WORDS, *re.findall(r"\w+", fixed)])
    assert list(decided(f'"""{prose}"""\n{case.text}# {prose}\n')[1:]) == expected


def test_the_words_would_matter_as_code():
    case = next(each for each in CASES if each.expected == "hoisted")
    assert decided(case.text + "tf.get_default_graph().get_tensor_by_name('add_3:0')\n")[2] != decided(case.text)[2]
