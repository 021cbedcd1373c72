"""`--explain`: a rule's page, or a list of rules."""

from __future__ import annotations

import sys

from tfleaklint.catalogue import RULES
from tfleaklint.cli.terminal import is_terminal, wants_color, write
from tfleaklint.errors import UsageError
from tfleaklint.settings.selection import prefix_of


def explain(selector: str) -> None:
    try:
        prefix = prefix_of(selector)
    except UsageError as error:
        raise UsageError(f"--explain: {error}") from None
    if prefix not in RULES:
        write(sys.stdout, _listing(prefix))
    elif is_terminal(sys.stdout) and wants_color(sys.stdout):
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(RULES[prefix].page(), code_theme="ansi_dark"))
    else:
        write(sys.stdout, RULES[prefix].page())


def _listing(prefix: str) -> str:
    rules = [rule for code, rule in RULES.items() if code.startswith(prefix)]
    width = max(len(rule.name) for rule in rules)
    return "".join(f"{r.code}  {r.name:<{width}}  {'opt-in' if r.opt_in else r.severity}\n" for r in rules)
