"""Small builders and probes for the tests of reading and fixing."""

import ast
import json

from hypothesis import HealthCheck, settings

from tfleaklint.findings import Edit, Span
from tfleaklint.settings.selection import CODE_OF_NAME
from tfleaklint.source import read_source

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=HealthCheck)


def script(content):
    return read_source("/project/train.py", content.encode() if isinstance(content, str) else content, CODE_OF_NAME)


def notebook_json(*cells, metadata=None, **dump_options):
    """A text is a code cell; a dict is taken as it is."""
    cells = [code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    document = {"cells": cells, "metadata": metadata or {}, "nbformat": 4, "nbformat_minor": 2}
    return json.dumps(document, **{"indent": 1, "ensure_ascii": False, **dump_options}).encode()


def code_cell(text, **fields):
    return {"cell_type": "code", "metadata": {}, "outputs": [], "source": text.splitlines(keepends=True), **fields}


def notebook(*cells, **options):
    return read_source("/project/lab.ipynb", notebook_json(*cells, **options), CODE_OF_NAME)


def names(source, name="x"):
    found = [node for node in ast.walk(source.tree) if isinstance(node, ast.Name) and node.id == name]
    return sorted(found, key=lambda node: (node.lineno, node.col_offset))


def place(span):
    return span.cell, span.line, span.column


def places(source, name="x"):
    return [place(source.span(node)) for node in names(source, name)]


def only_problem(source):
    (problem,) = source.problems
    assert (problem.code, problem.severity) == ("TFL901", "error")
    return problem


def edit(line, column, end_line, end_column, text, *, cell=None, path="/project/train.py"):
    return Edit(Span(path, cell, line, column, end_line, end_column), text)


def renamed(source, new, old="x"):
    return source.edited([Edit(source.span(node), new) for node in names(source, old)])
