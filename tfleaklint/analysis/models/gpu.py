"""GPU memory options, and the moment at which it becomes too late to set them."""

from __future__ import annotations

import ast

from tfleaklint.analysis.interpreter.machine import Machine
from tfleaklint.analysis.models.registry import Weight, cued_by, handles
from tfleaklint.analysis.resources import GpuConfig, Session
from tfleaklint.analysis.units import Site, Unit
from tfleaklint.analysis.values import (
    NONE,
    UNKNOWN,
    Arguments,
    Const,
    Mapping,
    Plain,
    Sequence,
    Value,
    alternatives,
    integer_of,
    is_none,
    sole,
    text_of,
    truth,
)
from tfleaklint.knowledge import trait

_VARIABLES = trait("gpu-memory-variables") | trait("gpu-choice-variables")
_LIMITS = trait("gpu-memory-options") | trait("gpu-memory-functions") | trait("gpu-memory-variables")
_SETTINGS = _LIMITS | _VARIABLES | trait("gpu-choice-functions")


def sets_options(unit: Unit) -> bool:
    return unit.mentions_any(_SETTINGS)


def limits_memory(unit: Unit) -> bool:
    """Whether any code of a file, reached or not, turns on memory growth or sets a limit."""
    switched_off: set[ast.AST] = set()
    for node in unit.nodes_near(_LIMITS):
        if isinstance(node, ast.Assign) and _is_false(node.value):
            switched_off.update(node.targets)
        elif isinstance(node, ast.Call) and any(map(_is_false, [*node.args[1:], *(k.value for k in node.keywords)])):
            switched_off.add(node.func)
        elif isinstance(node, ast.Expr) or (isinstance(node, ast.keyword) and _is_false(node.value)):
            switched_off.update([node, node.value])  # A docstring, or `allow_growth=False`.
        words = (getattr(node, field, None) for field in ("id", "attr", "arg", "value"))
        if node not in switched_off and any(isinstance(word, str) and word in _LIMITS for word in words):
            return True
    return False


def _is_false(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is False


def start_driver(m: Machine, node: ast.AST) -> None:
    m.context.driver_started = m.context.driver_started or m.site(node)


def start_runtime(m: Machine, node: ast.AST) -> None:
    """Devices, with their allocators, are made."""
    if m.context.runtime_started is None:
        m.context.runtime_started = m.site(node)
        start_driver(m, node)


def start_eager_runtime(m: Machine, node: ast.AST) -> None:
    """Something that starts the runtime only if the program turns out to be eager."""
    if m.context.eager_runtime_started is None and not m.context.traced:
        m.context.eager_runtime_started = m.site(node)


def _setting(m: Machine, node: ast.AST, label: str, started: Site | None) -> None:
    event = m.emit("gpu setting", node, label=label)
    event.cause = started or m.context.eager_runtime_started
    event.flags = frozenset(() if started else {"if eager"})


@handles("list_physical_devices get_visible_devices", "tf.config.")
@handles("list_physical_devices get_visible_devices", "tf.config.experimental.")
def _list_devices(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    start_driver(m, node)
    return m.model_sized(Plain("object"))


@handles("tf.config.list_logical_devices tf.config.experimental.list_logical_devices")
def _list_logical_devices(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    start_eager_runtime(m, node)
    return _list_devices(m, name, arguments, node)


@handles("tf.test.gpu_device_name tf.test.is_gpu_available tf.python.client.device_lib.list_local_devices")
def _make_devices(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    configure(m, Session("session", m.site(node), m.tick()), arguments.keywords.get("session_config"), node)
    return UNKNOWN


@handles("set_visible_devices set_logical_device_configuration", "tf.config.", weight=Weight.ON_IMPORT)
@handles(
    "set_visible_devices set_memory_growth set_virtual_device_configuration",
    "tf.config.experimental.",
    weight=Weight.ON_IMPORT,
)
def _configure_devices(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    _setting(m, node, name.rpartition(".")[2], m.context.runtime_started)
    if isinstance(devices := arguments.first("devices"), Sequence) and devices.items == []:
        m.context.root.events[-1].flags |= {"no gpu"}
    return NONE


@cued_by("string", _VARIABLES, Weight.ON_IMPORT)
@cued_by("keyword", _VARIABLES, Weight.ON_IMPORT)
def set_variable(m: Machine, name: str, value: Value, node: ast.AST) -> None:
    if name in trait("gpu-choice-variables"):
        _setting(m, node, name, m.context.driver_started)
        m.context.root.events[-1].flags |= {"variable"}
        if text_of(value) in ("", "-1"):
            m.context.root.events[-1].flags |= {"no gpu"}
    elif name in trait("gpu-memory-variables"):
        _setting(m, node, name, m.context.runtime_started)
        m.context.root.events[-1].flags |= {"variable", "forces growth"} if text_of(value) == "true" else {"variable"}


@handles("tf.ConfigProto tf.GPUOptions")
def _config(m: Machine, name: str, arguments: Arguments, node: ast.AST) -> Value:
    config = GpuConfig("gpu config", m.site(node), m.tick())
    config.maker = name
    m.emit("gpu config", node, config)
    m.configs.append(config)
    for option, value in arguments.keywords.items():
        set_option(m, config, option, value, node)
    return config


def options_of(m: Machine, config: GpuConfig, name: str, node: ast.AST) -> Value:
    if name == "gpu_options":
        options = GpuConfig("gpu config", m.site(node), m.tick())
        options.inside = config
        return options
    # Whatever else is done with it, such as `SerializeToString`, may pass it on.
    config.escaped |= node in m.callees
    return UNKNOWN


@cued_by("member", trait("gpu-memory-options"), Weight.ON_IMPORT)
@cued_by("keyword", trait("gpu-memory-options"), Weight.ON_IMPORT)
def set_option(m: Machine, config: GpuConfig, name: str, value: Value, node: ast.AST) -> None:
    whole, given = config.whole, sole(value)
    if name == "device_count" and isinstance(given, Mapping) and integer_of(given.items.get("GPU")) == 0:
        whole.is_for_cpu = True
    whole.chooses_gpus |= name == "visible_device_list" or getattr(given, "chooses_gpus", False)
    is_a_fraction = name == "per_process_gpu_memory_fraction"
    if is_a_fraction and isinstance(given, Const) and given.value == 1:
        return  # All of the memory is what TensorFlow takes anyway.
    whole.sets_fraction |= is_a_fraction or getattr(given, "sets_fraction", False)
    if isinstance(given, GpuConfig):
        given.inside = whole
        whole.setting, whole.set_at = given.setting, given.set_at
    elif name in trait("gpu-memory-options") and truth(given) is not False and not whole.setting:
        whole.setting, whole.set_at = m.site(node), m.tick()


def configure(m: Machine, session: Session, config: Value | None, node: ast.AST) -> None:
    given = sole(config or NONE)
    for each in alternatives(given):
        if isinstance(each, GpuConfig):
            session.config = each.whole
            each.whole.used_at = m.tick()
    session.may_be_configured = not is_none(given)
    session.is_first = m.context.runtime_started is None
    if session.may_be_configured or session.interactive:
        # Only the first session's options count.
        _setting(m, node, "config", m.context.runtime_started)
        if not (session.config and session.config.setting) or session.config.is_for_cpu:
            m.context.root.events[-1].cause = None
    start_runtime(m, node)
