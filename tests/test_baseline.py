import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfleaklint.baseline import Baseline, Entry
from tfleaklint.errors import UsageError
from tfleaklint.findings import Finding, Span

PATH = "/project/known.json"
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def finding(line_text="sess.run(x + y)", line=5, path="/project/é.py", scope="train"):
    span = Span(path, None, line, 1, line, 2)
    return Finding("TFL102", "error", f"the loop at line {line - 1}", span, line_text=line_text, scope=scope)


def recorded(*findings):
    return Baseline(PATH, Counter()).updated(findings, lambda code, path: True)


SAMPLE = recorded(finding(), finding("f('#a')"), finding()).render()


def test_the_file_has_one_sorted_line_a_finding():
    assert SAMPLE.decode().splitlines() == [
        "{",
        '  "version": 1,',
        '  "findings": [',
        """    {"path": "é.py", "code": "TFL102", "scope": "train", "source": "f('#a')", "count": 1},""",
        """    {"path": "é.py", "code": "TFL102", "scope": "train", "source": "sess.run(x + y)", "count": 2}""",
        "  ]",
        "}",
    ]


def test_an_entry_survives_moving_formatting_and_comments():
    assert recorded(finding("run(x+y,'#a')")).new_among([finding('\t  run(x + y, "#a")  # why', line=90)]) == []


@pytest.mark.parametrize("other", [finding("sess.run(x - y)"), finding(scope="test"), finding(path="/project/b.py")])
def test_another_leak_is_new(other):
    assert recorded(finding()).new_among([other]) == [other]


def test_a_second_copy_is_new():
    assert recorded(finding()).new_among([finding(line=5), finding(line=9)]) == [finding(line=9)]


@pytest.mark.parametrize(
    "content", [SAMPLE.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + SAMPLE, SAMPLE.decode().encode("utf-16")]
)
def test_a_baseline_as_people_save_it(content):
    assert Baseline.parse(content, PATH).render() == SAMPLE


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged baseline"),
        (b"[]", "no `version`"),
        (b"[" * 100_000, "damaged baseline"),
        (SAMPLE.replace(b'"version": 1', b'"version": 2'), "version 2 is newer"),
        (SAMPLE.replace(b'"count": 2', b'"count": true'), "entry 2 has no `count`"),
        (SAMPLE.replace(b"[\n", b"[\n<<<<<<< HEAD\n"), "merge conflict"),
        (SAMPLE.decode().encode("cp1252"), "line 4 is not valid UTF-8"),
    ],
    ids=range(7),
)
def test_a_bad_baseline_names_the_file_and_the_cause(content, cause):
    with pytest.raises(UsageError, match=f"^{PATH}: .*{cause}"):
        Baseline.parse(content, PATH)


@SEEDED
@given(st.dictionaries(st.builds(Entry, st.text(), st.text(), st.text(), st.text()), st.integers(1, 9), max_size=4))
def test_any_entries_are_read_back(counts):
    assert Baseline.parse(Baseline(PATH, Counter(counts)).render(), PATH).counts == counts


@st.composite
def damaged_bytes(draw):
    start = draw(st.integers(0, len(SAMPLE)))
    patch = draw(st.binary(max_size=3) | st.sampled_from([b"\\u0000", b"\\ud800", b"9" * 5000, b"null", b"../"]))
    return SAMPLE[:start] + patch + SAMPLE[start + draw(st.integers(0, 8)) :]


@st.composite
def damaged_documents(draw):
    document = json.loads(SAMPLE)
    owner = draw(st.sampled_from([document, document["findings"][0]]))
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
    owner[draw(st.sampled_from(sorted(owner)))] = draw(st.recursive(scalars, st.lists, max_leaves=3))
    return json.dumps(document).encode()


@SEEDED
@given(damaged_bytes() | damaged_documents())
def test_damage_is_refused_or_leaves_a_usable_baseline(content):
    try:
        baseline = Baseline.parse(content, PATH)
    except UsageError as error:
        assert str(error).startswith(PATH)
        return
    assert Baseline.parse(baseline.render(), PATH).counts == baseline.counts
    assert baseline.updated([finding()], lambda code, path: False).new_among([finding()]) == []
