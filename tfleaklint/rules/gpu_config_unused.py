"""GPU memory options that reach no session, or not the one that Keras uses."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tfleaklint.facts import GpuOptionUnused, SessionNotGivenToKeras
from tfleaklint.rules.base import Rule

if TYPE_CHECKING:
    import libcst as cst

_Unused = GpuOptionUnused | SessionNotGivenToKeras


class GpuConfigUnused(Rule[_Unused]):
    code, name, severity = "TFL501", "gpu-config-unused", "warning"
    fact = _Unused

    def visit_fact(self, node: cst.CSTNode, fact: _Unused) -> None:
        if isinstance(fact, GpuOptionUnused):
            self._report_option(fact)
            return
        self.report(
            fact,
            f"{fact.at.quote} has GPU memory options, but Keras runs in a session of its own; "
            "pass this one to `keras.backend.set_session`",
            "Memory options hold for Keras too only from the process's first session, on the GPUs that it sees.",
            trail=[(fact.at, "this session is configured"), (fact.run, f"{fact.run.quote} runs in Keras's own")],
        )

    def _report_option(self, fact: GpuOptionUnused) -> None:
        if fact.is_late:
            problem = "is set after the session has read its configuration; set it before the session is made"
        else:
            config = "tf.ConfigProto(gpu_options=...)" if fact.is_bare else "..."
            problem = f"reaches no session; pass it as `tf.Session(config={config})`"
        steps = [(fact.config, "the configuration is made here"), (fact.at, "the option is set")]
        self.report(
            fact,
            f"the GPU memory option in {fact.at.quote} {problem}",
            "A configuration does nothing until a session is made with it. In TensorFlow 2, call "
            "`tf.config.experimental.set_memory_growth` for each GPU instead.",
            trail=steps if fact.config != fact.at else [],
        )
