"""The conditions under which one op, built once, does what a new one on each turn did."""
