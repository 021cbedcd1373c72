"""Unsafe fixes for an op that takes a new value on each turn."""
