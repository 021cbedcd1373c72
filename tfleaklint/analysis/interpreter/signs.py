"""Recording where a program shows that it builds graphs, since that may not hold for all of it."""

from __future__ import annotations

from tfleaklint.analysis.interpreter.machine import Machine, ModeSign
from tfleaklint.analysis.trace import Sign


def show(m: Machine, sign: ModeSign) -> None:
    m.signs.add(sign)
    # What is worked out on demand, such as an import, has happened before everything.
    region = m.context.region if m.clock >= m.present else m.roots[0].region
    region.children.append(Sign(sign))


def show_major_version(m: Machine, major: int) -> bool:
    """Whether later uses of the name would show no more than this one."""
    if major != 1:
        m.signs.add("tf2 name")
        return True
    show(m, "tf1 name")
    return not m.context.undecided_since or m.declared is None or m.declared[0] == 1
