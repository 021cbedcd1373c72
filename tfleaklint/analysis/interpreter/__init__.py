"""The abstract run of Python itself: statements, expressions, calls, loops and imports."""
