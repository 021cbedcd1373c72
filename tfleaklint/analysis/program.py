"""Analysing one file as a program: its top level, then what frameworks call, then what nothing calls."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from tfleaklint.analysis import entry_points, mode, scoping
from tfleaklint.analysis.interpreter import (
    attributes,
    calls,
    containers,
    definitions,
    expressions,
    imports,
    loops,
    statements,
)
from tfleaklint.analysis.interpreter.conditions import Condition
from tfleaklint.analysis.interpreter.machine import Handler, Machine, ModeSign
from tfleaklint.analysis.models import HOOKS, gpu
from tfleaklint.analysis.trace import Loop, Root
from tfleaklint.analysis.units import Files, Site, Unit
from tfleaklint.analysis.values import (
    SUPPLIED,
    UNKNOWN,
    Arguments,
    Bound,
    Class,
    Function,
    Instance,
    Plain,
    Resized,
    Tensor,
    Value,
    Wrapped,
    altered,
    leaves,
    sole,
)
from tfleaklint.costs import Costs, costs_on
from tfleaklint.requirements import OLD_BACKEND, likely_and_certain, with_guess

_Uncalled = tuple[Class | None, str, Function]
_EXPRESSIONS = expressions.handlers()
_STATEMENTS = statements.handlers()


@dataclass(slots=True)
class Program:
    """All that the rules and the fixes know about one program."""

    entry: Unit
    units: list[Unit]
    """The modules that it was seen to use, the entry first."""
    roots: list[Root]
    graph_mode: bool
    """Whether ops outside any `Graph.as_default()` or session block are added to a graph."""
    tf_version: tuple[int, ...] | None
    """As much of the version as is known: `(1,)`, `(2, 15)`."""
    costs: Costs
    signs: set[ModeSign]
    may_be_old_keras: bool
    seen: dict[ast.AST, Value]
    """The value that each expression last had."""
    visited: dict[ast.AST, Unit]
    """The functions that were gone through, and the GPU configurations that were put to use."""
    guards: dict[ast.AST, Condition]
    """What it means that each test holds, where that can stop a branch from running on every turn."""
    without_guess: Program | None = None
    """Where a guess, as from a README, has chosen the release: the same without that, for a fix to rest on."""
    where_eager: dict[Loop, Program] = field(default_factory=dict)
    """For each loop that the signs of graph mode do not reach, the same without those signs."""

    @property
    def limits_gpu_memory(self) -> bool:
        """Whether any code of its modules, reached or not, turns on memory growth or sets a limit."""
        return any(map(gpu.limits_memory, self.units))


def analyse(files: Files, entry: Unit, project_version: str | None) -> Program:
    likely, certain = likely_and_certain(with_guess(project_version, entry.source.shown_release))
    m = _run(files, entry, likely, certain)
    program = _on_release(m, m.signs, likely, entry.source.python_version)
    if likely != certain or entry.source.python_version:
        sure = _on_release(m, m.signs, certain, "")
        program.without_guess = sure if (sure.costs, sure.graph_mode) != (program.costs, program.graph_mode) else None
    is_on_theano = likely.endswith(OLD_BACKEND) or (program.may_be_old_keras and "old backend" in m.signs)
    if is_on_theano and not any("tensorflow" in each.imported for each in m.units):
        m.signs.add("other backend")
    if program.graph_mode:
        program.where_eager = _where_eager(m, likely)
    return program


def _run(files: Files, entry: Unit, likely: str, certain: str) -> Machine:
    declared, pinned = mode.declared(entry, likely), mode.declared(entry, certain)
    m = Machine(
        files, entry, _EXPRESSIONS, _STATEMENTS, HOOKS, declared, pinned if pinned and len(pinned) > 1 else None
    )
    _run_script(m)
    repeated: set[object] = set()
    _run_repeated_code(m, repeated)
    called_by_script = set(m.visited)
    _run_uncalled_code(m)
    _run_repeated_code(m, repeated)
    _run_entry_points(m, called_by_script)
    m.visited.update({each.site.node: each.site.unit for each in m.configs if each.is_used})
    return m


def _where_eager(m: Machine, project_version: str) -> dict[Loop, Program]:
    missing = scoping.out_of_reach(m.roots, m.signs, m.declared)
    python = m.entry.source.python_version
    without = {signs: _on_release(m, m.signs - signs, project_version, python) for signs in set(missing.values())}
    return {loop: without[signs] for loop, signs in missing.items() if not without[signs].graph_mode}


def _on_release(m: Machine, signs: set[ModeSign], project_version: str, python: str) -> Program:
    version = mode.version_of(signs, m.units, project_version)
    graph_mode = mode.is_graph_mode(signs, version)
    is_old = mode.may_be_old_keras(signs, m.units, version)
    # The newest release keeps more of what old Keras kept than those in between do.
    newest = None if is_old else mode.newest_possible(m.entry, project_version, python, m.last_releases)
    costs = costs_on(version, tf_keras=mode.uses_legacy_keras(signs, m.units), graph_mode=graph_mode, newest=newest)
    return Program(m.entry, m.units, m.roots, graph_mode, version, costs, signs, is_old, m.seen, m.visited, m.guards)


def _run_script(m: Machine) -> None:
    """A framework may run the whole script again and again, if the script turns out to draw its page."""
    entry, scripts = m.entry, m.knowledge.repeaters.scripts
    package = next((name for name in scripts if name in entry.imported), None)
    if package is None or entry.source.is_notebook:
        imports.run_module(m, m.main, entry, "__main__")
        return
    importing = next(node for node in entry.import_statements if package in ast.unparse(node))
    with loops.looping(m, importing, "framework") as loop:
        loop.framework, loop.turn_kind, loop.is_a_script = scripts[package].says, scripts[package].turn, True
        imports.run_module(m, m.main, entry, "__main__")
        loop.repeats = m.reruns


def _run_repeated_code(m: Machine, done: set[object]) -> None:
    for cls, instance in list(m.instances.items()):
        for name, repeater in m.knowledge.repeaters.methods_under(cls.foreign_bases).items():
            method = _function_in(cls.find(name))
            if method is not None and (cls, name) not in done:
                done.add((cls, name))
                bound = attributes.get(m, instance, name, method.node)
                epochs = m.epochs.get(cls) if repeater.turn == "epoch" else None
                _repeat(m, Handler(bound, Site(method.unit, method.node), repeater, epochs), instance.invented)
    for handler in m.repeated:
        # A method is bound afresh each time that it is named, also by itself.
        key = (handler.site, getattr(_function_in(handler.callee), "node", None))
        if key not in done:
            done.add(key)
            _repeat(m, handler, False)


def _repeat(m: Machine, handler: Handler, invented: bool) -> None:
    """Run a function as the body of the loop that a framework has."""
    function, site, repeater = _function_in(handler.callee), handler.site, handler.repeater
    if function is None:
        return
    with m.new_root(function if invented else None), loops.looping(m, site.node, "framework", handler.times) as loop:
        loop.site, loop.turn_kind, loop.pool = site, repeater.turn, handler.pool
        loop.framework = repeater.says.format("this lambda" if function.name == "lambda" else f"`{function.name}`")
        counter = altered(Plain("number", loop.start), distinct=True, since=loop.start)
        loop.is_presumed = repeater is entry_points.BY_USERS
        loop.is_distributed = loop.is_presumed and m.files.is_packaged(m.entry)
        given = Arguments([counter] if repeater.numbered else [], incomplete=True)
        if repeater.turn in ("request", "message"):
            given.filler = altered(UNKNOWN, resized=Resized(loop.start, "request"))
        result = calls.call(m, handler.callee, given, site.node)
        loop.returns_tensors = any(isinstance(leaf, Tensor) for leaf in leaves(result))
        for callback in handler.after_each:
            calls.call(m, callback, Arguments(incomplete=True), site.node)


def _function_in(value: Value | None) -> Function | None:
    """The function under any binding or wrapping."""
    while value is not None and not isinstance(value, Function):
        value = sole(value)
        if isinstance(value, Instance) and value.cls:
            value = value.cls.find("__call__")
        elif not isinstance(value, Function):
            value = value.callee if isinstance(value, Bound) else getattr(value, "inner", None)
    return value


def _run_uncalled_code(m: Machine) -> None:
    """Give each function of the entry that has not run a run of its own, callers first."""
    done: set[ast.AST] = set()
    while pending := [value for node, value in m.defined.items() if node not in done]:
        done.update(m.defined)
        tasks: list[_Uncalled] = []
        for value in pending:
            if isinstance(value, Function):
                tasks.append((None, value.name, value))
            else:
                repeated = m.knowledge.repeaters.methods_under(value.foreign_bases)
                if value not in m.instances and not repeated.keys().isdisjoint(value.attributes):
                    _invent(m, value, None)
                methods = ((name, _function_in(member)) for name, member in value.attributes.items())
                tasks += [(value, name, method) for name, method in methods if method and method.unit is m.entry]
        tasks = _with_own_findings(m, tasks) if m.entry.is_test else tasks
        tasks = [task for task in tasks if task[2].node not in m.visited and _is_worth_a_run(m, task[0], task[2])]
        tasks.sort(key=lambda task: (task[1] in m.entry.called, -task[2].node.lineno))
        for cls, name, function in tasks:
            if function.node not in m.visited:
                _run_alone(m, cls, name, function)


def _run_entry_points(m: Machine, called_by_script: set[ast.AST]) -> None:
    for value in list(m.defined.values()):
        members = [(value.name, value)] if isinstance(value, Function) else list(value.attributes.items())
        for name, function in members:
            if not isinstance(function, Function) or function.closure is not m.main.scope:
                continue
            if function.node not in called_by_script and entry_points.may_be_one(m.files, m.entry, function.node):
                owner = _instance_of(m, value, function) if isinstance(value, Class) else None
                callee = attributes.get(m, owner, name, function.node) if owner else function.decorated or function
                _repeat(m, Handler(callee, Site(m.entry, function.node), entry_points.BY_USERS), True)


def _with_own_findings(m: Machine, tasks: list[_Uncalled]) -> list[_Uncalled]:
    """A test is not asked about other files, so it takes a loop of its own, or of a helper beside it."""
    looping = {name for _, name, function in tasks if m.files.may_hold_a_finding(m.entry, function.node)}
    return [task for task in tasks if task[1] in looping or m.entry.mentions(task[2].node).called & looping]


def _is_worth_a_run(m: Machine, cls: Class | None, function: Function) -> bool:
    # What a real instance was given, such as a model or a session, is not in its class's code.
    has_real_instance = cls in m.instances and cls is not None and not m.instances[cls].invented
    return m.files.matters(m.entry, function.node) or (
        has_real_instance and bool(m.entry.mentions(function.node).loops)
    )


def _run_alone(m: Machine, cls: Class | None, name: str, function: Function) -> None:
    unknown = Arguments(incomplete=True, filler=SUPPLIED)
    if cls is None and (repeater := m.knowledge.repeaters.by_signature(function.node)):
        _repeat(m, Handler(function.decorated or function, Site(function.unit, function.node), repeater), True)
        return
    if cls is None:
        with m.new_root(function):
            containers.escape(m, calls.call(m, function.decorated or function, unknown, function.node))
            if function.node not in m.visited:
                calls.invoke(m, function, unknown, function.node)
        return
    instance = _instance_of(m, cls, function)
    if function.node not in m.visited:
        with m.new_root(function):
            member = cls.attributes[name]
            found = attributes.get(m, instance, name, function.node)
            if not (isinstance(member, Wrapped) and member.how.endswith("property")):
                found = calls.call(m, found, unknown, function.node)
            containers.escape(m, found, 1)


def _instance_of(m: Machine, cls: Class, wanted_for: Function) -> Instance:
    """An instance on which to run a method: the program's own, a subclass's, or a new one."""
    for candidate, instance in m.instances.items():
        if cls in candidate.lineage and _function_in(candidate.find(wanted_for.name)) is wanted_for:
            return instance
    return _invent(m, cls, wanted_for)


def _invent(m: Machine, cls: Class, wanted_for: Function | None) -> Instance:
    with m.new_root(_function_in(cls.find("__init__")) or wanted_for):
        return definitions.instantiate(
            m, cls, Arguments(incomplete=True, filler=SUPPLIED), cls.site.node, invented=True
        )
