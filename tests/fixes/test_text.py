"""What the edits look like: names, comments, layout, line ends, dialects, spellings and other files."""

from __future__ import annotations

import json

import pytest

from tests.fixes.harness import fix, fix_project

HEAD = "import tensorflow as tf\nx = tf.Variable(1.0)\ny = tf.constant(2.0)\nsess = tf.Session()\n"
LOOP = "for i in range(100):\n"


def fixed_body(body: str, *, unsafe: bool = False) -> str:
    text = fix(HEAD + body, unsafe=unsafe).text
    assert text.startswith(HEAD)
    return text[len(HEAD) :]


@pytest.mark.parametrize(
    ("op", "name"),
    [
        ("x + y", "x_plus_y"),
        ("2 * x", "x_times_2"),
        ("x < y", "x_below_y"),
        ("tf.reduce_mean(x)", "x_mean"),
        ("tf.global_variables_initializer()", "init_op"),
        ("tf.summary.merge_all()", "summary_op"),
        ("x.assign_add(1.0)", "increase_x"),
        ("tf.abs(tf.square(x))", "abs_op"),
    ],
)
def test_names(op: str, name: str) -> None:
    assert fixed_body(f"{LOOP}    sess.run({op})\n") == f"{name} = {op}\n{LOOP}    sess.run({name})\n"


def test_a_name_does_not_hide_a_global_from_a_function() -> None:
    body = f"init_op = 1\ndef train():\n    {LOOP}        sess.run(tf.global_variables_initializer())\ntrain()\n"
    assert "    init_op_2 = tf.global" in fixed_body(body)


def test_comments_go_with_their_code() -> None:
    body = f"# Train.\n{LOOP}    # The sum.\n    total = x + y  # of both\n    # Show it.\n    sess.run(total)\n"
    assert (
        fixed_body(body)
        == f"# The sum.\ntotal = x + y  # of both\n# Train.\n{LOOP}    # Show it.\n    sess.run(total)\n"
    )


def test_needless_parentheses_go() -> None:
    body = f"{LOOP}    (x + y).eval(session=sess)\n    sess.run((x - y))\n"
    assert fixed_body(body).endswith("    x_plus_y.eval(session=sess)\n    sess.run(x_minus_y)\n")


def test_an_expression_over_two_lines_gets_parentheses_and_stays_aligned() -> None:
    body = f"{LOOP}    sess.run(x +  # first\n             y)\n"
    assert fixed_body(body) == f"x_plus_y = (x +  # first\n            y)\n{LOOP}    sess.run(x_plus_y)\n"


def test_a_string_over_several_lines_is_not_indented_anew() -> None:
    body = f'{LOOP}    text = tf.constant("""a\n    b""")\n    sess.run(text)\n'
    assert fixed_body(body).startswith('text = tf.constant("""a\n    b""")\n')


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_line_ends_and_tabs_are_the_files_own(ending: str) -> None:
    before = HEAD + f"if sess:\n\t{LOOP}\t\tif sess.graph:\n\t\t\tsess.run(x + y)"
    after = HEAD + f"if sess:\n\tx_plus_y = None\n\t{LOOP}\t\tif sess.graph:\n"
    after += "\t\t\tif x_plus_y is None:\n\t\t\t\tx_plus_y = x + y\n\t\t\tsess.run(x_plus_y)"
    assert fix(before.replace("\n", ending)).text == after.replace("\n", ending)


def test_columns_count_characters() -> None:
    assert fixed_body(f'{LOOP}    print("größe →", sess.run(x + y))\n').endswith('"größe →", sess.run(x_plus_y))\n')


def test_an_f_string_that_echoes_its_expression_is_left() -> None:
    body = f'{LOOP}    print(f"{{sess.run(x + y)=}}")\n'
    assert fixed_body(body, unsafe=True) == body


def test_python_2_stays_python_2() -> None:
    body = f"feed = {{y: 1.0}}\n{LOOP}    print 'at', sess.run(x * i, feed), sess.run(x + y)\n"
    assert fixed_body(body, unsafe=True).endswith(
        "    print 'at', sess.run(x_times_i, dict(list(feed.items()) + [(i_ph, i)])), sess.run(x_plus_y)\n"
    )


def test_python_3_merges_feeds_its_own_way() -> None:
    body = f"feed: dict = {{y: 1.0}}\n{LOOP}    sess.run(x * i, feed)\n"
    assert fixed_body(body, unsafe=True).endswith("    sess.run(x_times_i, {**feed, i_ph: i})\n")


@pytest.mark.parametrize(
    ("imports", "prefix", "expected"),
    [
        ("import tensorflow as tf", "tf.", "tf.placeholder("),
        ("import tensorflow", "tensorflow.", "tensorflow.placeholder("),
        ("import tensorflow as tf", "tf.compat.v1.", "tf.compat.v1.placeholder("),
        ("import tensorflow.compat.v1 as tf1", "tf1.", "tf1.placeholder("),
        ("import tensorflow as tf\nv1 = tf.compat.v1", "v1.", "v1.placeholder("),
        ("import tensorflow as tf\ntf = tf.compat.v1", "tf.", "tf.placeholder("),
        ("from tensorflow.compat import v1", "v1.", "v1.placeholder("),
        ("from tensorflow import Session, constant", "", "import tensorflow as tf\n"),
        ("from tensorflow.compat.v1 import Session, constant", "", "import tensorflow.compat.v1 as tf\n"),
    ],
)
def test_placeholder_is_spelled_as_the_file_spells_tensorflow(imports: str, prefix: str, expected: str) -> None:
    text = (
        f"{imports}\nwith {prefix}Session() as sess:\n    x = {prefix}constant(1)\n    {LOOP}        sess.run(x * i)\n"
    )
    result = fix(text, unsafe=True)
    assert (expected if expected.startswith("import") else f"i_ph = {expected}") in result.text
    assert not result.remaining


def notebook(*cells: str) -> str:
    listed = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": cell.splitlines(True)} for cell in cells]
    return json.dumps({"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)


def test_a_notebooks_edit_stays_in_its_cell_and_below_its_magic() -> None:
    result = fix(notebook(HEAD, f"%%time\n{LOOP}    sess.run(x + y)", "%env x_plus_y 1"), name="lab.ipynb")
    assert result.text == notebook(
        HEAD, f"%%time\nx_plus_y_2 = x + y\n{LOOP}    sess.run(x_plus_y_2)", "%env x_plus_y 1"
    )


def test_a_line_with_a_magic_is_left_alone() -> None:
    text = notebook(HEAD, f"{LOOP}    %time sess.run(x + y)")
    result = fix(text, unsafe=True, name="lab.ipynb")
    assert result.text == text
    assert "IPython" in result.remaining[0].fix_withheld


def test_a_helper_is_fixed_in_its_own_file() -> None:
    helper = "def sync(sess, old, new):\n    sess.run(old.assign(new))\n"
    main = f"from nets import sync\n{HEAD}{LOOP}    sync(sess, x, y)\n"
    result = fix_project({"main.py": main, "nets.py": helper}, unsafe=True)
    assert result["main.py"].text == main
    assert "    sess.run(_assign_ops[key])\n" in result["nets.py"].text
    assert not result["main.py"].remaining


def test_a_seed_in_another_file_counts() -> None:
    setup = "import tensorflow as tf\ndef seed():\n    tf.set_random_seed(1)\n"
    main = f"from setup import seed\n{HEAD}seed()\n{LOOP}    sess.run(x + y)\nsess.run(tf.random_normal([]))\n"
    result = fix_project({"main.py": main, "setup.py": setup}, unsafe=False)["main.py"]
    assert result.text == main
    assert "graph seed" in result.remaining[0].fix_withheld


def test_a_graph_seed_does_not_hold_a_hoist_back_on_tensorflow_2() -> None:
    text = "import tensorflow.compat.v1 as tf\ntf.set_random_seed(1)\n" + HEAD.partition("\n")[2]
    text += f"{LOOP}    sess.run(x + y)\nsess.run(tf.random_normal([]))\n"
    assert fix(text, tf_version="1.15").text == text
    assert not fix(text, tf_version="2.15").remaining


def test_another_module_rebinding_an_operand_counts() -> None:
    state = "rate = 1.0\ndef decay():\n    global rate\n    rate /= 2\n"
    main = f"import state\n{HEAD}{LOOP}    sess.run(x * state.rate)\n    state.decay()\n"
    assert fix_project({"main.py": main, "state.py": state}, unsafe=False)["main.py"].text == main


def test_an_op_without_a_short_name_is_named_for_its_result() -> None:
    body = f"{LOOP}    spread = sess.run(tf.sqrt(tf.square(x)))\n"
    assert fixed_body(body) == f"spread_op = tf.sqrt(tf.square(x))\n{LOOP}    spread = sess.run(spread_op)\n"


def test_a_saver_is_not_built_early_where_there_may_be_no_variable() -> None:
    text = "import sys\nimport tensorflow as tf\nif sys.argv[1:]:\n    x = tf.Variable(1.0)\nsess = tf.Session()\n"
    text += "for path in sys.argv[1:]:\n    sess.run(x.initializer)\n    tf.train.Saver().restore(sess, path)\n"
    assert "    if saver is None:\n        saver = tf.train.Saver()\n" in fix(text).text


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_last_line_of_a_string_is_not_a_comment(ending: str) -> None:
    above, inside = 'usage = ("""\n# run it """)\n', '    print("""\n    # step %d""" % i)\n'
    before = f"{HEAD}{above}{LOOP}{inside}    z = x + y\n    sess.run(z)\n"
    after = f"{HEAD}{above}z = x + y\n{LOOP}{inside}    sess.run(z)\n"
    assert fix(before.replace("\n", ending)).text == after.replace("\n", ending)


def test_a_form_feed_before_the_indentation_stays() -> None:
    body = f"if sess:\n\f  {LOOP}\f    z = x + y\n    sess.run(z)\n"
    assert fixed_body(body) == f"if sess:\n\f  z = x + y\n\f  {LOOP}    sess.run(z)\n"


def test_a_test_on_the_way_to_an_op_is_repeated_in_its_guard() -> None:
    body = f"{LOOP}    if sess.graph is None:\n        pass\n    elif sess.run(x + y):\n        pass\n"
    guard = "    if sess.graph is not None:\n        if x_plus_y is None:\n            x_plus_y = x + y\n"
    assert f"{LOOP}{guard}    if sess.graph is None:" in fixed_body(body)


def test_a_new_name_does_not_replace_one_that_a_star_import_brought() -> None:
    files = {
        "base.py": "import tensorflow\nx_plus_y = 1\n",
        "main.py": f"from base import *\n{HEAD}{LOOP}    sess.run(x + y)\n",
    }
    assert "x_plus_y_2 = x + y" in fix_project(files, unsafe=False)["main.py"].text


def test_a_loop_that_is_eager_beside_graph_code_is_left_alone() -> None:
    head = "import sys\nimport tensorflow as tf\nmodel = tf.keras.models.load_model('m.keras')\nif sys.argv[1]:\n"
    loop = "else:\n    for i in range(1000):\n        model.predict(tf.ones((1, 4))[i : i + 1])\n"
    beside = fix(f"{head}    tf.compat.v1.disable_eager_execution()\n{loop}", unsafe=True)
    assert "builds graphs" in beside.remaining[0].fix_withheld
    assert not fix(f"{head}    pass\n{loop}", unsafe=True).remaining
