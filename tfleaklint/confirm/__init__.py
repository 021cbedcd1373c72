"""Measures what grows, by running the user's program beside a probe. See docs/confirm.md."""

from tfleaklint.confirm.campaign import confirm
from tfleaklint.confirm.compare import compare_runs
from tfleaklint.confirm.render import render_evidence
from tfleaklint.confirm.results import Confirmation, ConfirmOptions

__all__ = ["ConfirmOptions", "Confirmation", "compare_runs", "confirm", "render_evidence"]
