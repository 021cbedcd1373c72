"""Telling, from names and imports alone, which code cannot lead to a finding.

Most of a large TensorFlow project only builds ops. Such code is *inert*: it runs no graph, makes no model, session or
cache, and mentions nothing that does. It needs no run of its own, and little care in another's.
"""
