"""Small programs kept as Markdown: a `## title`, then one code block a file, with `# error: CODE` on each finding."""

import re
from pathlib import Path

from tfleaklint.catalogue import RULES
from tfleaklint.engine import Checker, Options

MARK = re.compile(r"# (error|note): ((?:TFL\d+ ?)+)")
BLOCK = re.compile(r"^```\w*(?: (\S+))?\n(.*?)^```", re.S | re.M)


def read_programs(page: Path):
    """Yield each title with its files. The block above the first title starts every `main.py`."""
    head, *sections = re.split(r"^## ", page.read_text(encoding="utf-8"), flags=re.M)
    prelude = "".join(code for _, code in BLOCK.findall(head))
    for section in sections:
        files = {name or "main.py": code if name else prelude + code for name, code in BLOCK.findall(section)}
        yield section.partition("\n")[0], files


def write(folder: Path, files):
    for name, code in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(code, encoding="utf-8")
    return sorted(str(folder / name) for name in files if name.endswith((".py", ".ipynb")))


def expected(files):
    return sorted(
        (name, number, code, kind == "note")
        for name, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        for kind, codes in MARK.findall(line)
        for code in codes.split()
    )


def lint(folder: Path, paths, also=()):
    """Findings of the default rules and of those in `also`."""
    outcome = Checker(Options(cache=False, jobs=1, fixes=False)).check(paths)
    assert outcome.errors == ()
    return sorted(
        (Path(each.span.path).relative_to(folder).as_posix(), each.span.line, each.code, each.severity == "note")
        for each in outcome.findings
        if not RULES[each.code].opt_in or each.code in also
    )
