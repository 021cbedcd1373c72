"""Telling, without running it, which code cannot lead to a finding."""
