"""Whether a loop is running inside a turn of another, as the bytecode on the stack shows."""

import sys
from types import CodeType, FrameType
from typing import Dict, List, Tuple

from . import stacks

_jumps: Dict[CodeType, List[Tuple[int, int]]] = {}


def is_inner(frame: FrameType, kind: str) -> bool:
    """`frame` is at the head of a loop of this kind."""
    for user in stacks.user_frames_from(frame):
        here, jumps = user.f_lasti, _backward_jumps(user.f_code)
        around = [(start, end) for start, end in jumps if start <= here <= end]
        if user is frame and kind == "loop" and around:
            own_end = max(end for start, end in around if start == max(around)[0])
            around = [(start, end) for start, end in around if end > own_end]
        if around:
            return True
    return False


def _backward_jumps(code: CodeType) -> List[Tuple[int, int]]:
    import dis

    if code not in _jumps:
        instructions = list(dis.get_instructions(code))
        # From Python 3.12 on, handlers of exceptions stand after the return, and jump back to where they belong.
        handlers = [each.offset for each in instructions if each.opname == "PUSH_EXC_INFO"]
        end = handlers[0] if handlers and sys.version_info >= (3, 12) else len(code.co_code)
        _jumps[code] = [
            (each.argval, each.offset)
            for each in instructions
            if each.opcode in dis.hasjabs + dis.hasjrel and each.argval <= each.offset < end
        ]
    return _jumps[code]
