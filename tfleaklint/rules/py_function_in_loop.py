"""`tf.py_function`, called eagerly on every turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint import fixes
from tfleaklint.facts import PyFunctionCalled
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst


class PyFunctionInLoop(Rule[PyFunctionCalled]):
    code, name = "TFL603", "py-function-in-loop"
    fact, measure = PyFunctionCalled, "bytes"

    def visit_fact(self, node: cst.CSTNode, fact: PyFunctionCalled) -> None:
        self.report_repeated(
            fact,
            "registers its function anew, with a kernel that is kept,",
            "call the function directly, or use `tf.numpy_function`",
            "In eager mode a Python function needs no wrapper. It is of use in `tf.function` and `Dataset.map`.",
            mechanism="py-function",
        )

    @staticmethod
    def strategies() -> list[fixes.Strategy]:
        return [fixes.call_with_arrays]
