"""A script that takes all of each GPU's memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint.facts import GpuMemoryUnlimited
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst


class GpuMemoryNotLimited(Rule[GpuMemoryUnlimited]):
    code, name, severity, opt_in = "TFL503", "gpu-memory-unlimited", "warning", True
    fact = GpuMemoryUnlimited

    def visit_fact(self, node: cst.CSTNode, fact: GpuMemoryUnlimited) -> None:
        self.report(
            fact,
            f"{fact.at.quote} runs in a process that takes all of each GPU's memory; "
            "turn on memory growth, or set a limit, first",
            "Call `tf.config.experimental.set_memory_growth(gpu, True)` for each GPU, set `allow_growth` in the "
            "session's configuration, or set `TF_FORCE_GPU_ALLOW_GROWTH=true`.",
        )
