"""`%run` gives a notebook the names of another file, so the tree shows it as a star import of that file's path."""

from __future__ import annotations

import ast
import re
import shlex

from tfleaklint.source.exported import magic_call

_OPTION_WITH_VALUE = re.compile(r"-[a-zA-Z]*[NblsT]")
_VARIABLE = re.compile(r"[$}{]")


def lower_runs(tree: ast.Module) -> None:
    """The module of such an import has a slash in it, unless it comes from `%run -m`."""
    for node in ast.walk(tree):
        for block in filter(None, (getattr(node, part, None) for part in ("body", "orelse", "finalbody"))):
            for index, statement in enumerate(block if isinstance(block, list) else ()):
                magic = magic_call(statement)
                if magic and magic.name == "run" and (module := _what_is_run(magic.arguments)):
                    lowered = ast.copy_location(ast.ImportFrom(module, [ast.alias("*")], 0), statement)
                    block[index] = ast.fix_missing_locations(lowered)


def _what_is_run(arguments: str) -> str | None:
    try:
        words = iter(shlex.split(arguments.replace("\\", "/"), comments=True))
    except ValueError:
        return None
    for word in words:
        if word == "-m":
            module = next(words, "")
            return module if all(map(str.isidentifier, module.split("."))) else None
        if _OPTION_WITH_VALUE.fullmatch(word):
            next(words, None)
        elif not word.startswith("-"):
            return None if _VARIABLE.search(word) else word if "/" in word else f"./{word}"
    return None
