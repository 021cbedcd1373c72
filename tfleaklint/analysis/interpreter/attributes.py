"""Reading and storing attributes of modules, classes, instances and library objects."""

from __future__ import annotations

import ast
from typing import Final

from tfleaklint import knowledge
from tfleaklint.analysis import neighbours
from tfleaklint.analysis.interpreter import calls, containers, guards, imports, names, signs, sizes
from tfleaklint.analysis.interpreter.conditions import FirstUse, Holds
from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.resources import GpuConfig, Traced
from tfleaklint.analysis.shapes import own_nodes
from tfleaklint.analysis.trace import Branch
from tfleaklint.analysis.values import (
    SUPPLIED,
    UNKNOWN,
    Arguments,
    Bound,
    Class,
    Const,
    Either,
    External,
    Function,
    Instance,
    Method,
    Module,
    Namespace,
    Object,
    Plain,
    Super,
    Unknown,
    Value,
    Wrapped,
    altered,
    is_none,
    join,
    join_all,
    sole,
    widened,
)

_NUMBER: Final = Plain("number")


def read(m: Machine, node: ast.Attribute) -> Value:
    holder = node.value
    owner = m.seen[holder] = m.expressions[type(holder)](m, holder)
    if type(owner) is External and (known := m.externals.get(f"{owner.spelling}.{node.attr}")):
        return known
    if type(owner) is Instance:
        return _of_instance(m, owner, node.attr, node)
    return get(m, owner, node.attr, node)


def external(m: Machine, spelling: str) -> Value:
    """A library's name. Spelling it may show which TensorFlow the program is for."""
    found = m.externals.get(spelling)
    if found is None:
        is_number = spelling in knowledge.trait("number-constants")
        name = knowledge.canonical(spelling)
        found = _NUMBER if is_number else m.hooks.library_value(m, spelling) or External(name, spelling)
        m.externals[spelling] = found
        if (version := knowledge.version_sign(spelling)) and not signs.show_major_version(m, version):
            del m.externals[spelling]
        note_release(m, name)
    return found


def note_release(m: Machine, used: str) -> None:
    """Code that cannot run without a name that was removed is for an earlier release."""
    if (last := knowledge.last_release_with(used)) and not m.frame.tries and m.context.undecided_since <= m.turn:
        m.last_releases.add(last)


def get(m: Machine, owner: Value, name: str, node: ast.AST) -> Value:
    if type(owner) is Instance:
        return _of_instance(m, owner, name, node)
    if type(owner) is Unknown or type(owner) is Plain:
        return m.hooks.get_attribute(m, owner, name, node)
    if type(owner) is External:
        return external(m, f"{owner.spelling}.{name}") if len(owner.spelling) < 200 else UNKNOWN
    if type(owner) is Module:
        return imports.member(m, owner, name)
    if type(owner) is Either:
        return _of_either(m, owner, name, node)
    if isinstance(owner, Class):
        found = owner.find(name)
        if found is None:
            return Const(owner.name) if name == "__name__" else UNKNOWN
        if isinstance(found, Function) and found.binding == "class":
            return Bound(found, Arguments([owner]))
        return widened(found) if m.attribute_stores[name] else found
    if isinstance(owner, Super):
        return _of_parent(m, owner, name, node)
    if isinstance(owner, Function):
        return Const(owner.name) if name == "__name__" else widened(owner.attributes.get(name, UNKNOWN))
    return m.hooks.get_attribute(m, owner, name, node)


def _of_either(m: Machine, owner: Either, name: str, node: ast.AST) -> Value:
    if len(owner.alternatives) == 1:
        return get(m, owner.alternatives[0], name, node)
    return join_all(get(m, each, name, node) for each in owner.alternatives) or UNKNOWN


def _of_instance(m: Machine, instance: Instance, name: str, node: ast.AST) -> Value:
    value = instance.attributes.get(name)
    if value is None or (type(value) is Const and value.value is None):
        shared = instance.cls.find(name) if value is None and instance.cls else None
        if instance.is_declared and isinstance(shared, Function) and neighbours.is_abstract(shared.node):
            return Method(SUPPLIED, name)
        if shared is not None and not (instance.invented and is_none(shared)):
            return _bind(m, shared, instance, name, node)
        if instance.invented or m.context.root.function is not None:
            value = _set_up(m, instance, name) or value
        if value is None:
            return _missing(m, instance, name, node)
    if m.context.loops and m.attribute_stores[name + "+"]:
        number = widened(value)
        if isinstance(number, Plain) and number.kind == "number":
            return altered(Plain("number", m.turn), distinct=True, counted_in=(instance, name))
    return widened(value) if type(value) is Const and _may_be_set_again(m, instance, name) else value


def _may_be_set_again(m: Machine, instance: Instance, name: str) -> bool:
    """What other classes set on their own instances does not count."""
    places = m.attribute_stores[name]
    if places > 1 and instance.cls is not None:
        places -= m.attribute_stores[name + "."]
        for cls in instance.cls.lineage:
            places += cls.site.unit.own_stores(cls.site.node).get(name, 0)
    return places > 1


def _missing(m: Machine, instance: Instance, name: str, node: ast.AST) -> Value:
    if name == "__class__":
        return instance.cls or UNKNOWN
    if name == "__dict__":
        return Namespace(instance)
    if name == "start" and instance.cls and (worker := m.hooks.worker_base(instance.cls)):
        return Bound(external(m, worker), Arguments([], {"target": get(m, instance, "run", node)}))
    if name == "join" and instance.cls and m.hooks.worker_base(instance.cls):
        return Method(UNKNOWN, name)
    if instance.base is not None:
        return m.hooks.get_attribute(m, instance.base, name, node)
    if instance.cls and not name.startswith("__"):
        fallback = sizes.of_field(instance)
        return calls.call_special(m, instance, "__getattr__", Arguments([Const(name)]), node) or fallback
    return UNKNOWN


def _bind(m: Machine, member: Value, instance: Instance, name: str, node: ast.AST) -> Value:
    """A class's member, as one of its instances sees it."""
    if isinstance(member, Function):
        if member.binding == "static":
            return member
        bound = Bound(member, Arguments([instance if member.binding == "instance" else instance.cls or UNKNOWN]))
        bound.replaceable = (instance, name) if m.context.loops and m.attribute_stores[name] else None
        return bound
    if isinstance(member, Wrapped) and member.how == "property":
        return calls.call(m, member.inner, Arguments([instance]), node)
    if isinstance(member, Wrapped) and member.how == "cached_property":
        with m.inside(Branch(FirstUse(instance.born))):
            value = instance.attributes[name] = calls.call(m, member.inner, Arguments([instance]), node)
        return value
    inner = member.inner if isinstance(member, (Wrapped, Traced)) else None
    if isinstance(inner, Function) and inner.binding != "instance":
        return member if inner.binding == "static" else Bound(member, Arguments([instance.cls or UNKNOWN]))
    if isinstance(member, Traced) and m.context.loops and instance.born > m.context.loops[0].start:
        member = m.hooks.traced_for_instance(m, member, instance, name, node)
    if isinstance(member, (Wrapped, Traced)):
        return Bound(member, Arguments([instance]))
    if isinstance(member, Instance):
        with m.inside(Branch(Holds((instance, name), "none"))):
            described = calls.call_special(m, member, "__get__", Arguments([instance, instance.cls or UNKNOWN]), node)
        return described or member
    return widened(member) if m.attribute_stores[name] else member


def _of_parent(m: Machine, parent: Super, name: str, node: ast.AST) -> Value:
    instance = sole(parent.instance)
    if not isinstance(instance, Instance) or instance.cls is None:
        return UNKNOWN
    found = instance.cls.find(name, after=parent.after)
    if found is not None:
        return _bind(m, found, instance, name, node)
    return m.hooks.get_attribute(m, instance.base, name, node) if instance.base and name != "__init__" else UNKNOWN


def _set_up(m: Machine, instance: Instance, name: str) -> Value | None:
    """Find an attribute that some other method sets, where the callers that would order the two are not in sight."""
    if instance.cls is None or not m.attribute_stores[name] or (instance, name) in m.sought:
        return None
    m.sought.add((instance, name))
    for cls in instance.cls.lineage:
        for method in cls.attributes.values():
            if isinstance(method, Function) and not m.depths[method.node] and _sets(method, name):
                with m.in_the_past():
                    m.context.visits = m.setting_up
                    calls.invoke(m, method, Arguments([instance], incomplete=True), method.node)
                return instance.attributes.get(name)
    return None


def _sets(method: Function, name: str) -> bool:
    if method.name == "__init__" or name not in method.unit.mentions(method.node).stored:
        return False
    return any(
        isinstance(node, ast.Attribute) and node.attr == name and isinstance(node.ctx, ast.Store)
        for node in own_nodes(method.node)
    )


def store(m: Machine, owner: Value, name: str, value: Value, node: ast.AST, *, stepped: bool = False) -> None:
    owner = sole(owner)
    if isinstance(owner, GpuConfig):
        m.hooks.set_gpu_option(m, owner, name, value, node)
        return
    if isinstance(owner, Instance) and owner.cls is not None:
        member = owner.cls.find(name)
        if isinstance(member, Wrapped) and "setter" in member.attributes:
            calls.call(m, member.attributes["setter"], Arguments([owner, value]), node)
            return
    if isinstance(owner, Module):
        imports.note_use(m, owner, name)
    held = owner.scope.names if isinstance(owner, Module) else owner.attributes if isinstance(owner, Object) else None
    old = None if held is None else held.get(name)
    if m.context.loops:
        names.note_store(m, guards.attribute_location(owner, name), old, value, node, stepped=stepped)
    if held is None:
        if isinstance(owner, Unknown) and isinstance(value, (Function, Class)):
            m.settings[name] = value
        containers.escape(m, value)
        return
    if type(owner) is Instance and type(old) is not type(value):
        owner.changes += 1
    held[name] = join(old, value) if m.context.undecided_since > owner.born or name == "?" else value
    m.hooks.note_stored(m, owner, name, value, node)
    if isinstance(owner, Object):
        for holder in owner.holders:
            containers.hold(m, holder, value, 1)
