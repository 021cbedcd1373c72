"""TFL501 to TFL504: GPU memory options that are lost, late or missing, and worker processes in `fit`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tfleaklint.analysis import Program
from tfleaklint.analysis.resources import GpuConfig, Model, Session
from tfleaklint.analysis.trace import Event
from tfleaklint.analysis.units import Site
from tfleaklint.checks.claims import Claim, Inquiry, place, quote

_LIMITS = ("set_memory_growth", "_device_configuration", "TF_FORCE_GPU_ALLOW_GROWTH")
_GROWTH_OFF = re.compile(r"allow_growth\s*=\s*False|set_memory_growth\(.*\bFalse\)|^\s*#.*", re.MULTILINE)


def _all_events(program: Program, kind: str) -> Iterator[Event]:
    return (event for root in program.roots for event in root.events if event.kind == kind)


def check_unused(inquiry: Inquiry) -> Iterator[Claim]:
    for event in inquiry.root.events:
        subject = event.subject
        if event.kind == "gpu config" and isinstance(subject, GpuConfig) and subject.setting and not subject.inside:
            yield from _unused_config(subject, subject.setting)
        elif event.kind == "session" and isinstance(subject, Session) and subject.config and subject.config.setting:
            yield from _session_without_keras(inquiry, subject)


def _unused_config(config: GpuConfig, setting: Site) -> Iterator[Claim]:
    if config.escaped or config.used_at > config.set_at:
        return
    if config.used_at:
        problem = "is set after the session has read its configuration; set it before the session is made"
    elif "GPUOptions" in quote(config.site):
        problem = "reaches no session; pass it as `tf.Session(config=tf.ConfigProto(gpu_options=...))`"
    else:
        problem = "reaches no session; pass it as `tf.Session(config=...)`"
    yield Claim(
        "TFL501",
        setting,
        f"the GPU memory option in {quote(setting)} {problem}",
        "A configuration does nothing until a session is made with it. In TensorFlow 2, call "
        "`tf.config.experimental.set_memory_growth` for each GPU instead.",
        []
        if config.site == setting
        else [(config.site, "the configuration is made here"), (setting, "the option is set")],
        unless_seen=config.site,
    )


def _session_without_keras(inquiry: Inquiry, session: Session) -> Iterator[Claim]:
    # Keras takes the default session if there is one, and in eager mode it has none of its own.
    if session.interactive or session.escaped or session.last_used or not inquiry.program.graph_mode:
        return
    run = next((each for each in _all_events(inquiry.program, "run") if isinstance(each.subject, Model)), None)
    if run is not None:
        yield Claim(
            "TFL501",
            session.site,
            f"{quote(session.site)} has GPU memory options, but Keras runs in a session of its own; "
            "pass this one to `keras.backend.set_session`",
            "The options reach Keras only while this session happens to be the first that the process makes.",
            [(session.site, "this session is configured"), (run.site, f"{quote(run.site)} runs in Keras's own")],
        )


def check_late(inquiry: Inquiry) -> Iterator[Claim]:
    # A function that is run by itself may follow, in truth, the constructor that has made the first session.
    in_time: set[str] = set() if inquiry.root.function is None else {"config"}
    for event in inquiry.root.events:
        if event.kind != "gpu setting":
            continue
        if event.cause is None or ("if eager" in event.flags and inquiry.program.graph_mode):
            in_time.update([event.label, "set_memory_growth"] if event.label == "config" else [event.label])
        # Setting again what was set in time is harmless.
        elif event.label not in in_time:
            subject = "this session's GPU memory option" if event.label == "config" else f"`{event.label}`"
            yield Claim(
                "TFL502",
                event.site,
                f"{subject} comes after {quote(event.cause)} ({place(event.cause, event.site)}) "
                "has started the runtime, when it can no longer take effect; move it above that",
                "TensorFlow reads its GPU settings once, as it starts. Set them straight after the import.",
                [(event.cause, f"{quote(event.cause)} starts the runtime"), (event.site, "this comes too late")],
            )


def check_unlimited(inquiry: Inquiry) -> Iterator[Claim]:
    program = inquiry.program
    if inquiry.root is not program.roots[0] or any(
        unit.sets_gpu_options and _limits_memory(unit.source.code) for unit in program.units
    ):
        return
    if any("no gpu" in event.flags for event in _all_events(program, "gpu setting")):
        return
    for event in inquiry.root.events:
        subject = event.subject
        if isinstance(subject, Session) and not subject.config and (subject.interactive or subject.may_be_configured):
            return
        if event.kind in ("session", "model", "eager", "traced call"):
            yield Claim(
                "TFL503",
                event.site,
                f"{quote(event.site)} runs in a process that takes all of each GPU's memory; "
                "turn on memory growth, or set a limit, first",
                "Call `tf.config.experimental.set_memory_growth(gpu, True)` for each GPU, set `allow_growth` in the "
                "session's configuration, or set `TF_FORCE_GPU_ALLOW_GROWTH=true`.",
            )
            return


def _limits_memory(code: str) -> bool:
    code = _GROWTH_OFF.sub("", code)
    return any(word in code for word in (*_LIMITS, "allow_growth", "per_process_gpu_memory_fraction"))


def check_multiprocessing(inquiry: Inquiry) -> Iterator[Claim]:
    for event in inquiry.root.events:
        if event.kind == "multiprocessing":
            yield Claim(
                "TFL504",
                event.site,
                "`use_multiprocessing=True` forks workers that each hold a copy of the process; "
                "use threads or a `tf.data` pipeline",
                "Leave it off to load in threads, or move the loading to `tf.data` with `num_parallel_calls`.",
            )
