"""Deciding, from the trace, what grows."""
