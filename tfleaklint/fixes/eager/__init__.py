"""Fixes for what grows in eager mode."""
