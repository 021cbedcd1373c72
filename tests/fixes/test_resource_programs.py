"""Fixes for Keras, `tf.function` and datasets: a `cured` program prints the same, and a `left` one is not edited."""

from __future__ import annotations

from functools import cache

import pytest

from tests.fixes.harness import PRELUDE, Case, Fixed, Run, fix, read_cases, run_all
from tests.support.interpreters import tensorflow_python

WITHOUT_TENSORFLOW = PRELUDE.replace("import tensorflow as tf\n", "")
BACKEND = read_cases("backend.txt", PRELUDE) + [
    Case(f"{case.name}_without_tensorflow", case.expected, case.text)
    for case in read_cases("backend.txt", WITHOUT_TENSORFLOW)
]
KERAS = read_cases("keras.txt", PRELUDE)
# Keras 3 keeps nothing of an `.h5` file that it loads.
ON_KERAS_3 = [case for case in KERAS if case.name != "file_saved_in_the_loop"]
SUITES = {"1.15": KERAS + BACKEND, "latest": ON_KERAS_3 + read_cases("eager.txt", PRELUDE)}
PAIRS = [pytest.param(version, case, id=f"{version}-{case.name}") for version in SUITES for case in SUITES[version]]
STEPS = 3


@cache
def fixed(version: str, case: Case) -> Fixed:
    return fix(case.text, unsafe=True, tf_version="2.22" if version == "latest" else version)


@cache
def runs(version: str) -> dict[tuple[str, int], Run]:
    cured = [case for case in SUITES[version] if case.expected == "cured"]
    jobs = [(text, STEPS) for case in cured for text in (case.text, fixed(version, case).text)]
    return run_all(tensorflow_python(version), jobs, "as it starts")


@pytest.mark.parametrize(("version", "case"), PAIRS)
def test_what_is_edited(version: str, case: Case) -> None:
    result = fixed(version, case)
    assert result.before
    if case.expected == "left":
        assert result.text == case.text
        assert all(each.fix_withheld for each in result.remaining)
    else:
        assert [each.code for each in result.remaining if each.code != "TFL301"] == []
        assert all(each.fix is None or each.fix.applicability == "unsafe" for each in result.before) or case in BACKEND


@pytest.mark.parametrize(("version", "case"), [pair for pair in PAIRS if pair.values[1].expected == "cured"])
def test_in_tensorflow(version: str, case: Case) -> None:
    before, after = (runs(version)[text, STEPS] for text in (case.text, fixed(version, case).text))
    assert (before.error, after.error) == (None, None)
    assert after.printed == before.printed
    if version == "1.15":
        assert after.nodes < before.nodes


@pytest.mark.parametrize(("version", "collects"), [("1.15", True), ("2.15", True), (None, True), ("2.22", False)])
def test_garbage_is_collected_before_keras_3(version: str | None, collects: bool) -> None:
    text = fix(KERAS[0].text, unsafe=True, tf_version=version).text
    assert "    keras.backend.clear_session()\n" in text
    assert ("    gc.collect()\n" in text) == text.startswith("import gc\n") == collects


def test_a_collection_is_added_after_the_users_own_clear_session() -> None:
    text = KERAS[0].text.replace(
        "    model = build()\n", "    keras.backend.clear_session()  # free\n    model = build()\n"
    )
    assert "clear_session()  # free\n    gc.collect()\n" in fix(text, unsafe=True, tf_version="2.15").text


def test_a_cache_filename_is_never_made_up() -> None:
    text = PRELUDE + 'dataset = tf.data.TFRecordDataset("a").map(tf.io.decode_png).cache()\n'
    result = fix(text, unsafe=True)
    assert result.text == text
    assert 'write `cache("PATH")`' in result.remaining[0].fix_withheld


def test_a_comment_moves_with_its_cache() -> None:
    source, repeat, cache = "data = (tf.data.Dataset.range(4)\n", "    .repeat()  # endless\n", "    .cache()  # keep\n"
    fixed_text = fix(f"{PRELUDE}{source}{repeat}{cache}    .batch(2))\n", unsafe=True).text
    assert fixed_text == f"{PRELUDE}{source}{cache}{repeat}    .batch(2))\n"


def test_a_cache_leaves_no_bare_backslash_behind() -> None:
    source, repeat, cache = "data = tf.data.Dataset.range(4) \\\n", "    .repeat() \\\n", "    .cache() \\\n"
    fixed_text = fix(f"{PRELUDE}{source}{repeat}{cache}    .batch(2)\n", unsafe=True).text
    assert fixed_text == f"{PRELUDE}{source}{cache}{repeat}    .batch(2)\n"


LOAD = 'tf.keras.models.load_model("m.h5")'
GETTER = f"def get():\n    return {LOAD}\n"
TURNS = "for step in range(STEPS):\n"
SERVER = f"from fastapi import Depends, FastAPI\napp = FastAPI()\n{GETTER}"
ROUTE = '@app.get("/")\ndef answer(model=Depends(get)):\n    model.{}(np.ones(2))\n'
SEARCH = "from scikeras.wrappers import KerasClassifier\nfrom sklearn.model_selection import GridSearchCV\n"


@pytest.mark.parametrize(
    ("version", "body", "is_shared"),
    [
        ("2.15", SERVER + ROUTE.format("predict"), True),
        ("1.15", SERVER + ROUTE.format("predict"), False),
        ("2.15", SERVER + ROUTE.format("fit"), False),
        ("2.15", SEARCH + GETTER + "GridSearchCV(KerasClassifier(get), {}).fit([], [])\n", False),
        ("1.15", f"{TURNS}    with tf.Session():\n        {LOAD}.predict(step)\n", False),
        ("1.15", f"{TURNS}    tf.keras.backend.set_session(tf.Session())\n    {LOAD}.predict(step)\n", False),
        ("1.15", f"{GETTER}{TURNS}    with tf.Session():\n        get().predict(step)\n", False),
        ("2.15", f"{TURNS}    os.replace(str(step), 'm.h5')\n    {LOAD}.predict(step)\n", False),
        ("2.15", f"{TURNS}    open('m.h5', 'wb').write(b'')\n    {LOAD}.predict(step)\n", False),
        ("2.15", f"{TURNS}    open('log', 'a').write('')\n    {LOAD}.predict(step)\n", True),
        ("2.15", f"{GETTER}{TURNS}    get().predict(step)\nget().pop()\n", False),
        ("2.15", f"def get(c):\n    return {LOAD[:-1]}, compile=c)\n{TURNS}    get(False).predict(step)\n", False),
    ],
)
def test_a_loaded_model_is_kept_only_where_all_can_share_it(version: str, body: str, is_shared: bool) -> None:
    result = fix(PRELUDE + body, unsafe=True, tf_version=version)
    assert any(each.code == "TFL201" for each in result.before)
    assert ("_loaded_models" in result.text or " is None" in result.text) == is_shared
