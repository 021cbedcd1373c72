"""The way of following the user's code that suits this interpreter."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING or sys.version_info < (3, 12):
    from . import tracing as follower
else:
    from . import monitoring as follower

__all__ = ["follower"]
