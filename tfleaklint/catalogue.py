"""The rules: their codes, names, defaults and manual pages."""

from __future__ import annotations

from dataclasses import dataclass

from tfleaklint.findings import Severity


@dataclass(frozen=True, slots=True)
class Rule:
    code: str
    name: str
    severity: Severity
    opt_in: bool = False
    measure: str | None = None
    """What `--confirm` counts beside bytes and time: "bytes" for nothing more, and None if a run cannot tell."""
    triggers: tuple[str, ...] = ()
    """The library calls that it wants to hear about: "tf.summary.FileWriter", or "acme.connect().open" for a method."""

    def page(self) -> str:
        """The rule's Markdown page, which a wheel holds inside the package and a checkout beside it."""
        from pathlib import Path

        package = Path(__file__).parent
        folder = package / "rule_pages" if (package / "rule_pages").is_dir() else package.parent / "rules"
        return (folder / f"{self.code}.md").read_text(encoding="utf-8")


RULES: dict[str, Rule] = {
    rule.code: rule
    for rule in (
        Rule("TFL101", "op-in-loop", "error", measure="nodes"),
        Rule("TFL102", "op-in-fetch", "error", measure="nodes"),
        Rule("TFL103", "op-via-call", "error", measure="nodes"),
        Rule("TFL104", "op-in-callback", "error", measure="nodes"),
        Rule("TFL105", "observed-growth", "error"),
        Rule("TFL106", "graph-not-finalized", "warning", opt_in=True),
        Rule("TFL201", "model-in-loop", "error", measure="models"),
        Rule("TFL202", "session-not-closed", "error", measure="sessions"),
        Rule("TFL203", "compile-in-loop", "error", measure="compiles"),
        Rule("TFL204", "clear-without-collect", "warning", opt_in=True),
        Rule("TFL205", "session-dropped-open", "warning", opt_in=True),
        Rule("TFL301", "cache-in-memory", "warning", measure="elements"),
        Rule("TFL302", "cache-of-endless", "error", measure="elements"),
        Rule("TFL303", "dataset-rewrapped", "error", measure="stages"),
        Rule("TFL401", "function-in-loop", "warning", measure="functions"),
        Rule("TFL402", "retrace-on-argument", "error", measure="traces"),
        Rule("TFL501", "gpu-config-unused", "warning"),
        Rule("TFL502", "gpu-config-too-late", "warning"),
        Rule("TFL503", "gpu-memory-unlimited", "warning", opt_in=True),
        Rule("TFL504", "multiprocessing-in-fit", "warning", opt_in=True),
        Rule("TFL901", "unreadable", "error"),
    )
}
