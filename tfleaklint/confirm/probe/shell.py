"""As much of IPython as a notebook needs when it runs as a script. `%run` works; other magics do nothing."""

import builtins
import importlib.util
import os
import runpy
import shlex
import sys
from typing import Any, Dict, List

_OPTIONS_WITH_VALUES = ("-N", "-b", "-l", "-s", "-T")


class Shell:
    def __init__(self, stand_ins: Dict[str, str]) -> None:
        self._stand_ins = stand_ins

    def run_line_magic(self, name: str, line: str = "") -> None:
        if name == "run":
            self._run(line, sys._getframe(1).f_globals)

    def magic(self, line: str) -> None:
        name, _, rest = line.lstrip("%").partition(" ")
        if name == "run":
            self._run(rest, sys._getframe(1).f_globals)

    def run_cell_magic(self, *_: Any) -> None:
        """A stand-in has the Python of such a cell in the open, so this cell holds something else."""

    def system(self, *_: Any) -> None:
        """Shell lines install and delete things, which a check must not do."""

    def getoutput(self, *_: Any) -> List[str]:
        return []

    def _run(self, line: str, names: Dict[str, Any]) -> None:
        words = shlex.split(line.replace("\\", "/"), comments=True)
        options = []
        while words and words[0].startswith("-"):
            options.append(words.pop(0))
            if options[-1] in _OPTIONS_WITH_VALUES:
                words.pop(0)
        words = [_expanded(word, names) for word in words]
        path = os.path.realpath(_found(words[0], "-m" in options))
        script, arguments = self._stand_ins.get(path, path), sys.argv
        if path.endswith(".ipynb") and script == path:
            raise RuntimeError(f"tfleaklint cannot follow `%run {line}`: write the notebook's name out in full")
        sys.argv = [path, *words[1:]]
        sys.path.insert(0, os.path.dirname(path))
        try:
            if "-m" in options:
                names.update(_public(runpy.run_module(words[0], run_name="__main__")))
            else:
                shares = "-i" in options or path.endswith((".ipynb", ".ipy"))
                own = names if shares else {"__name__": "__main__", "__file__": path}
                try:
                    with open(script, "rb") as file:
                        code = compile(file.read(), script, "exec", dont_inherit=True)
                    exec(code, own)
                finally:
                    names.update(_public(own))
        except SystemExit as end:  # It ends the script, and the notebook goes on.
            if end.code:
                raise
        finally:
            sys.argv = arguments
            sys.path.remove(os.path.dirname(path))


def _expanded(word: str, names: Dict[str, Any]) -> str:
    name = word.lstrip("$").strip("{}")
    return str(names[name]) if name != word and name in names else word


def _found(name: str, is_module: bool) -> str:
    if is_module:
        spec = importlib.util.find_spec(name)
        return (spec and spec.origin) or name
    return next(filter(os.path.isfile, (name, name + ".py", name + ".ipynb")), name)


def _public(names: Dict[str, Any]) -> Dict[str, Any]:
    return {name: value for name, value in names.items() if not name.startswith("__")}


def install(stand_ins: Dict[str, str]) -> None:
    """`stand_ins` gives the plain script that runs in place of each notebook."""
    shell = Shell(stand_ins)
    vars(builtins).setdefault("display", print)
    vars(builtins).setdefault("get_ipython", lambda: shell)
