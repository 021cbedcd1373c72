"""Reads the examples out of the rule pages."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tfleaklint.catalogue import RULES

BAD, GOOD = "Example", "Use instead"


@dataclass(frozen=True)
class Example:
    rule: str
    section: str
    code: str

    def __str__(self) -> str:
        return f"{self.rule}-{self.section.lower().replace(' ', '-')}"

    @property
    def marked(self) -> list[tuple[int, str, str]]:
        """The line, code and mark (`error` or `note`) of each finding that the page promises."""
        lines = enumerate(self.code.splitlines(), 1)
        return [(n, code, mark) for n, line in lines for mark, code in re.findall(r"# (error|note): \[(\w+)\]", line)]

    def with_turns(self, turns: int) -> str:
        """The code with its trip count, the upper-case constant that it starts with, replaced."""
        return re.sub(r"(?m)^([A-Z]+S) = [\d_]+$", rf"\1 = {turns}", self.code)


def sections(markdown: str) -> dict[str, str]:
    _, *parts = re.split(r"(?m)^## (.+)\n", markdown)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def code_blocks(markdown: str) -> list[str]:
    return re.findall(r"(?ms)^```python\n(.*?)^```$", markdown)


EXAMPLES = [
    Example(rule, title, code)
    for rule in RULES
    for title, text in sections(RULES[rule].page()).items()
    for code in code_blocks(text)
]


def example(rule: str, section: str) -> Example:
    (found,) = (item for item in EXAMPLES if (item.rule, item.section) == (rule, section))
    return found
