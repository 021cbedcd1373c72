"""GPU memory options that are lost, late or missing, and worker processes in `fit`."""

from __future__ import annotations

from collections.abc import Iterator

from tfleaklint.analysis.growth.inquiry import Inquiry, Witness, place
from tfleaklint.analysis.program import Program
from tfleaklint.analysis.resources import GpuConfig, Model, Session
from tfleaklint.analysis.trace import Branch, Event, Region
from tfleaklint.analysis.units import Site
from tfleaklint.facts import GpuMemoryUnlimited, GpuOptionUnused, GpuSettingLate, SessionNotGivenToKeras, WorkersForked


def _all_events(program: Program, kind: str) -> Iterator[Event]:
    return (event for root in program.roots for event in root.events if event.kind == kind)


def _was_set_in_time(program: Program, flag: str) -> bool:
    return any(flag in event.flags and event.cause is None for event in _all_events(program, "gpu setting"))


def unused(inquiry: Inquiry) -> Iterator[Witness]:
    for event in inquiry.root.events:
        subject = event.subject
        if event.kind == "gpu config" and isinstance(subject, GpuConfig) and subject.setting and not subject.inside:
            is_lost = _matters(inquiry.program, subject) and not _is_a_spare(inquiry.program, subject)
            yield from _unused_config(subject, subject.setting) if is_lost else ()
        elif event.kind == "session" and isinstance(subject, Session) and subject.config and subject.config.setting:
            yield from _session_without_keras(inquiry, subject) if _matters(inquiry.program, subject.config) else ()


def _matters(program: Program, config: GpuConfig) -> bool:
    is_forced = not config.sets_fraction and _was_set_in_time(program, "forces growth")
    return not (is_forced or config.is_for_cpu or _was_set_in_time(program, "no gpu"))


def _is_a_spare(program: Program, config: GpuConfig) -> bool:
    """It asks only for growth, which another configuration gives to the first session, and so to the process."""
    sessions = (event.subject for event in _all_events(program, "session"))
    firsts = [each.config for each in sessions if isinstance(each, Session) and each.is_first]
    return bool(firsts) and not config.sets_fraction and all(_gives_growth(each) for each in firsts)


def _gives_growth(config: GpuConfig | None) -> bool:
    return config is not None and 0 < config.set_at < config.used_at and not config.sets_fraction


def _unused_config(config: GpuConfig, setting: Site) -> Iterator[Witness]:
    if config.escaped or config.used_at > config.set_at:
        return
    fact = GpuOptionUnused(place(setting), place(config.site), config.used_at > 0, config.maker == "tf.GPUOptions")
    yield Witness(fact, setting, unless_seen=config.site)


def _session_without_keras(inquiry: Inquiry, session: Session) -> Iterator[Witness]:
    # Keras takes the default session if there is one, and in eager mode it has none of its own.
    if session.interactive or session.escaped or session.last_used or not inquiry.program.graph_mode:
        return
    # The first session's options hold for the whole process, on the GPUs that it sees. A later one's are late.
    if (session.is_first and session.config and not session.config.chooses_gpus) or _is_late(inquiry, session):
        return
    run = next((each for each in _all_events(inquiry.program, "run") if isinstance(each.subject, Model)), None)
    if run is not None:
        yield Witness(SessionNotGivenToKeras(place(session.site), place(run.site)), session.site)


def _is_late(inquiry: Inquiry, session: Session) -> bool:
    return any(witness.site.node is session.site.node for witness in late(inquiry))


def late(inquiry: Inquiry) -> Iterator[Witness]:
    # A function that is run by itself may follow, in truth, the constructor that has made the first session.
    in_time: set[str] = set() if inquiry.root.function is None else {"config"}
    last_child = max((event.time for event in inquiry.root.events if event.kind == "child"), default=0)
    for event in inquiry.root.events:
        if event.kind != "gpu setting" or ("variable" in event.flags and event.time < last_child):
            continue
        if event.cause is None or ("if eager" in event.flags and inquiry.program.graph_mode):
            if "no gpu" in event.flags:
                return
            in_time.add(event.label)
            if event.label == "config" or "forces growth" in event.flags:
                in_time.update(["config", "set_memory_growth"])
        # Setting again what was set in time is harmless.
        elif event.label not in in_time and not _is_a_fallback(inquiry.root.region, event):
            setting = None if event.label == "config" else event.label
            fact = GpuSettingLate(place(event.site), setting, place(event.cause), event.site.unit.is_test)
            yield Witness(fact, event.site)


def _is_a_fallback(region: Region, setting: Event) -> bool:
    """Whether it is in the handler of an error, which a run that goes well does not enter."""
    for child in region.children:
        if isinstance(child, Region) and child.start < setting.time < child.end:
            return (isinstance(child, Branch) and child.on_error) or _is_a_fallback(child, setting)
    return False


def unlimited(inquiry: Inquiry) -> Iterator[Witness]:
    program = inquiry.program
    if inquiry.root is not program.roots[0] or program.limits_gpu_memory:
        return
    if any("no gpu" in event.flags for event in _all_events(program, "gpu setting")):
        return
    for event in inquiry.root.events:
        subject = event.subject
        if isinstance(subject, Session) and not subject.config and (subject.interactive or subject.may_be_configured):
            return
        if event.kind in ("session", "model", "eager", "traced call"):
            yield Witness(GpuMemoryUnlimited(place(event.site)), event.site)
            return


def forked(inquiry: Inquiry) -> Iterator[Witness]:
    for event in inquiry.root.events:
        if event.kind == "multiprocessing":
            yield Witness(WorkersForked(place(event.site)), event.site)
