"""Changes to a program that keep its meaning. Each takes the tree of main.py, and returns any files to add."""

import ast
import builtins
import copy
import io
import symtable
import tokenize

LOOPS = (ast.For, ast.While)
SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
HOSTILE = (
    "tensorflow keras pandas; import unittest, pytest; class T(TestCase); def test_x(): assert; global x, step, STEPS; "
    "self.op = self.count += 1; .built = .training = 0; while True: for x in y: break; yield; sess.run(x); close(); "
    "clear_session(); data = data.map(f).cache(); allow_growth = True; CUDA_VISIBLE_DEVICES; sys.path.append(); "
    "except OutOfRangeError; __main__; main(); train(); if FLAGS.cache_file; use_multiprocessing"
)


def names_in(node, context):
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)}


def imports_of(tree):
    return [node for node in tree.body if isinstance(node, (ast.Import, ast.ImportFrom))]


def imported_names(tree):
    return {alias.asname or alias.name.partition(".")[0] for node in imports_of(tree) for alias in node.names}


def rename(tree, renames):
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = renames.get(node.id, node.id)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            node.names = [renames.get(name, name) for name in node.names]


def rename_variables(tree, random):
    """Variables get names that say nothing, or that mislead."""
    nodes = list(ast.walk(tree))
    kept = {node.arg for node in nodes if isinstance(node, ast.arg)} | imported_names(tree)
    kept |= {getattr(node, "name", None) for node in nodes} | {getattr(node, "attr", None) for node in nodes}
    chosen = sorted(names_in(tree, ast.Store) - kept)
    stems = ["v", "sess", "layer", "step", "cache", "model"]
    rename(tree, {name: f"{random.choice(stems)}_{index}" for index, name in enumerate(chosen)})
    return {}


def extract_helper(tree, random):
    """What one statement of a loop works out is worked out by a new function."""
    bodies = (node for loop in ast.walk(tree) if isinstance(loop, LOOPS) for node in ast.walk(loop))
    statements = [
        node
        for node in bodies
        if isinstance(node, (ast.Assign, ast.Expr))
        and isinstance(node.value, (ast.Call, ast.BinOp))
        and not any(isinstance(part, (ast.Yield, ast.NamedExpr, *SCOPES)) for part in ast.walk(node))
        and "super" not in names_in(node, ast.Load)
    ]
    if statements:
        statement = random.choice(statements)
        given = ", ".join(sorted(names_in(statement.value, ast.Load) - imported_names(tree) - set(dir(builtins))))
        tree.body.insert(0, ast.parse(f"def extracted({given}): return {ast.unparse(statement.value)}").body[0])
        statement.value = ast.parse(f"extracted({given})", mode="eval").body
    return {}


def respell_imports(tree, random):
    """`import a.b as c` becomes `from a import b as d`, `import a.b` and `d = a.b`, or `import a.b as d`."""
    body = []
    for node in tree.body:
        alias = node.names[0] if isinstance(node, ast.Import) and len(node.names) == 1 else None
        if alias is None or alias.asname is None:
            body.append(node)
            continue
        new, (package, _, last) = f"library_{len(body)}", alias.name.rpartition(".")
        spellings = [f"import {alias.name} as {new}", f"import {alias.name}\n{new} = {alias.name}"]
        spellings += [f"from {package} import {last} as {new}"] * bool(package)
        body += ast.parse(random.choice(spellings)).body
        rename(tree, {alias.asname: new})
    tree.body = body
    return {}


def move_definition(tree, random):
    """A function or class that needs nothing but imports goes to a module of its own."""
    others = {getattr(node, "name", "") for node in tree.body}
    for node in tree.body:
        if not isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            others |= names_in(node, ast.Store)
    movable = [
        node
        for node in tree.body
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)) and not names_in(node, ast.Load) & (others - {node.name})
    ]
    if not movable:
        return {}
    moved = random.choice(movable)
    module = ast.Module([*copy.deepcopy(imports_of(tree)), moved], [])
    spelling = random.choice([f"from moved import {moved.name}", "from moved import *"])
    tree.body[tree.body.index(moved)] = ast.parse(spelling).body[0]
    return {"moved.py": ast.unparse(module)}


REWRITES = [rename_variables, extract_helper, respell_imports, move_definition]


def with_hostile_prose(code):
    """Every block starts with a string, and every line ends with a comment, full of words that matter in code."""
    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, ast.FunctionDef, ast.ClassDef)):
            node.body.insert(0, ast.Expr(ast.Constant(HOSTILE)))
    lines = ast.unparse(tree).split("\n")
    for token in tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline):
        if token.type == tokenize.NEWLINE:
            lines[token.start[0] - 1] += f"  # {HOSTILE}"
    return "\n".join(lines)


def wrapped_in_main(code):
    """All that follows the last import or definition moves into a `main()`, which the script calls."""
    tree = ast.parse(code)
    stays = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    start = max((index + 1 for index, node in enumerate(tree.body) if isinstance(node, stays)), default=0)
    head, tail = ast.Module(tree.body[:start], []), ast.Module(tree.body[start:], [])
    if not tail.body:
        return code
    main, call = ast.parse("def wrapping_main(): pass\nif __name__ == '__main__': wrapping_main()").body
    shared = sorted(names_in(tail, ast.Store) & module_names_in(head))
    main.body = [ast.Global(shared)] * bool(shared) + tail.body
    return ast.unparse(ast.Module([*head.body, main, call], []))


def module_names_in(tree):
    """The names that a module binds, and those that its functions and classes take from it."""
    tables = [symtable.symtable(ast.unparse(tree), "main.py", "exec")]
    for table in tables:
        tables += table.get_children()
    return {symbol.get_name() for table in tables for symbol in table.get_symbols() if symbol.is_global()}
