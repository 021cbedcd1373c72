"""Finding the user's own modules, and running each when it is first needed."""

from __future__ import annotations

import ast
import os

from tfleaklint import knowledge
from tfleaklint.analysis.interpreter import attributes, deferring, names, statements
from tfleaklint.analysis.interpreter.machine import FALLS, Flow, Frame, Machine
from tfleaklint.analysis.mentions import imported_as
from tfleaklint.analysis.trace import Call
from tfleaklint.analysis.units import Unit
from tfleaklint.analysis.values import UNKNOWN, Const, Deferred, External, Imported, Link, Module, Scope, Value, widened
from tfleaklint.project import locating


def run_module(m: Machine, module: Module, unit: Unit, name: str) -> None:
    module.started = True
    m.units.append(unit)
    for attribute, count in unit.attribute_stores.items():
        m.attribute_stores[attribute] += count
    module.scope.names.update(__name__=Const(name), __file__=Const(unit.path))
    outer, m.frame = m.frame, Frame(unit, module.scope, None, len(m.context.loops))
    if module is not m.main:
        # Where the time of an import matters, so does that of the imports in it.
        plan = deferring.plan_for(m.files, unit, m.search_path, imports_too=m.clock < m.present)
        module.scope.names.update(plan.deferred)
        statements.run_block(m, plan.at_once)
    elif unit.source.is_notebook:
        # An error or an `exit()` ends one cell, and the user goes on with the next.
        for statement in unit.source.tree.body:
            statements.run_block(m, [statement])
    else:
        statements.run_block(m, unit.source.tree.body)
    m.frame = outer


def resolve(m: Machine, scope: Scope, name: str, pending: Imported | Deferred) -> Value:
    """Work out what a name stands for, on its first use."""
    # Unbinding it first ends a cycle of modules that import the name from each other.
    del scope.names[name]
    found = _define(m, scope, name, pending) if isinstance(pending, Deferred) else pending
    if isinstance(found, Imported):
        scope.names.pop(name, None)
        found = member(m, found.module, found.name)
    value = scope.names[name] = found or UNKNOWN
    return value


def _define(m: Machine, scope: Scope, name: str, deferred: Deferred) -> Value | None:
    m.files.note_use(deferred.path, name)
    if isinstance(deferred.meaning, Link):
        return _follow(m, deferred.meaning)
    outer = m.frame
    with m.in_the_past():
        m.frame = Frame(m.files.unit(deferred.path), scope, None, 0)
        statements.run_block(m, [deferred.meaning])
    m.frame = outer
    return scope.names.get(name)


def _follow(m: Machine, link: Link) -> Value:
    if link.module is None:
        return UNKNOWN
    if isinstance(link.module, str):
        return attributes.external(m, f"{link.module}.{link.member}" if link.member else link.module)
    module = _module(m, link.module)
    return Imported(module, link.member) if link.member else module


def _load(m: Machine, module: Module) -> None:
    if not module.started and module.path is not None:
        with m.in_the_past():
            run_module(m, module, m.files.unit(module.path), "")


def _import_now_if_it_matters(m: Machine, module: Value, node: ast.stmt) -> None:
    if not isinstance(module, Module) or module.started or module.path is None:
        return
    if not m.context.loops and m.clock >= m.present and m.hooks.sets_gpu_options(m.entry):
        # What starts the runtime, and when, decides whether the options come too late.
        with m.inside(Call(m.site(node), node, os.path.basename(module.path), None)):
            run_module(m, module, m.files.unit(module.path), "")
    elif m.files.import_has_effects(module.path):
        context = m.context
        started = context.runtime_started, context.eager_runtime_started, context.driver_started
        if any(started) and not context.loops:
            with m.inside(Call(m.site(node), node, os.path.basename(module.path), None)):
                run_module(m, module, m.files.unit(module.path), "")
        else:
            _load(m, module)


def member(m: Machine, module: Module, name: str) -> Value:
    _load(m, module)
    scope = module.scope
    value = scope.names.get(name)
    if isinstance(value, (Imported, Deferred)):
        value = resolve(m, scope, name, value)
    if value is None:
        note_use(m, module, name)
        value = (_in_folder(m, module.folder, name) if module.folder else None) or starred(m, scope, name)
    if isinstance(value, Const) and (m.attribute_stores[name] or _is_rebound(m, module, name)):
        return widened(value)
    return value or UNKNOWN


def note_use(m: Machine, module: Module, name: str) -> None:
    if module.path is not None:
        m.files.note_use(module.path, name)


def _is_rebound(m: Machine, module: Module, name: str) -> bool:
    return module.path is not None and name in m.files.unit(module.path).shared_names


def starred(m: Machine, scope: Scope, name: str) -> Value | None:
    """A name that a star import gave the module."""
    module = scope.module
    if module is None or not module.stars:
        return None
    pending, asked = list(module.stars), {module}
    while pending:
        source = pending.pop()
        if isinstance(source, Module) and source not in asked:
            asked.add(source)
            _load(m, source)
            note_use(m, source, name)
            if name in source.scope.names:
                return member(m, source, name)
            pending += source.stars
        elif isinstance(source, External) and knowledge.exports(source.name, name):
            return attributes.external(m, f"{source.spelling}.{name}")
    return None


def _in_folder(m: Machine, folder: str, name: str) -> Module | None:
    place = locating.in_folder(m.files, folder, name)
    return _module(m, place) if place else None


def _module(m: Machine, place: locating.Place) -> Module:
    key = place.path or place.folder or ""
    if key not in m.modules:
        m.modules[key] = Module(place.path, place.folder)
    m.modules[key].folder = place.folder
    return m.modules[key]


def module_of(m: Machine, unit: Unit) -> Module:
    return m.modules.get(unit.path) or _module(m, locating.Place(unit.path, None))


def find(m: Machine, dotted: str) -> tuple[Value, Value]:
    """The first and the last module of a dotted name."""
    found = locating.absolute(m.files, m.frame.unit, dotted, m.search_path)
    if found is None:
        return attributes.external(m, dotted.partition(".")[0]), attributes.external(m, dotted)
    return _module(m, found[0]), _module(m, found[1])


def run_import(m: Machine, node: ast.Import) -> Flow:
    for alias in node.names:
        first, last = find(m, alias.name)
        _import_now_if_it_matters(m, last, node)
        names.bind(m, imported_as(alias), last if alias.asname else first, node)
    return FALLS


def run_import_from(m: Machine, node: ast.ImportFrom) -> Flow:
    source = _relative(m, node) if node.level else find(m, node.module or "")[1]
    if "/" in (node.module or "") and isinstance(source, Module) and source.path and not source.started:
        # It is a `%run`, which runs the file here and now, as a script.
        with m.inside(Call(m.site(node), node, os.path.basename(source.path), None)):
            run_module(m, source, m.files.unit(source.path), "__main__")
    _import_now_if_it_matters(m, source, node)
    for alias in node.names:
        value: Value = UNKNOWN
        if alias.name == "*":
            if module := names.module_scope(m.frame.scope).module:
                module.stars.append(source)
            continue
        if isinstance(source, External):
            value = attributes.external(m, f"{source.spelling}.{alias.name}")
        elif isinstance(source, Module):
            value = Imported(source, alias.name)
            if source.folder and (submodule := _in_folder(m, source.folder, alias.name)):
                _import_now_if_it_matters(m, submodule, node)
        names.bind(m, alias.asname or alias.name, value, node)
    return FALLS


def _relative(m: Machine, node: ast.ImportFrom) -> Value:
    place = locating.relative(m.files, m.frame.unit, node.level, node.module)
    return _module(m, place) if place else UNKNOWN


def add_to_search_path(m: Machine, folder: str) -> None:
    for base in (os.path.dirname(m.entry.path), m.files.root):
        path = os.path.normpath(os.path.join(base, folder))
        if m.files.is_folder(path):
            m.search_path.append(path)
            return
