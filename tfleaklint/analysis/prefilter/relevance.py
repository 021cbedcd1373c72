"""Telling, from text and imports alone, which code cannot lead to a finding.

Most of a large TensorFlow project only builds ops. Such code is *inert*: it runs no graph, makes no model,
session or cache, and mentions nothing that does. It needs no run of its own, and little care in another's.
"""

from __future__ import annotations

import ast
import os
import re

from tfleaklint.analysis.prefilter.outlines import Inputs, Outline, Piece, dotted, outline_of, statements_in, text_of
from tfleaklint.analysis.units import GPU_SETTINGS, Files, Unit
from tfleaklint.knowledge import Additions, trait, with_additions
from tfleaklint.project import locating
from tfleaklint.project.locating import Place

ACTING_METHODS = frozenset(
    [
        "run",
        "eval",
        "partial_run",
        "make_callable",
        "fit",
        "fit_generator",
        "train_on_batch",
        "test_on_batch",
        "evaluate",
        "evaluate_generator",
        "predict",
        "predict_on_batch",
        "predict_generator",
        "predict_classes",
        "predict_proba",
        "set_weights",
        "load_weights",
        "from_config",
        "finalize",
        "as_numpy_iterator",
    ]
)
ACTING_NAMES = frozenset(
    [
        "Session",
        "InteractiveSession",
        "get_session",
        "get_default_session",
        "Graph",
        "reset_default_graph",
        "clear_session",
        "Saver",
        "import_meta_graph",
        "eval",
        "get_value",
        "batch_get_value",
        "set_value",
        "batch_set_value",
        "Model",
        "Sequential",
        "load_model",
        "clone_model",
        "applications",
        "model_from_json",
        "model_from_yaml",
        "model_from_config",
        "function",
        "defun",
        "ConfigProto",
        "GPUOptions",
        "LambdaCallback",
        "LearningRateScheduler",
        "import_module",
    ]
)
_REPEATERS = with_additions(Additions()).repeaters

_CHAIN = re.compile(r"[^\W\d][\w.]*\(?")
_SELF_STORE = re.compile(r"self\.(\w+)(?=[\w., ]*=[^=])")
_MAY_REPEAT = re.compile(r"\b(?:for|while|lambda|def \w)|map\(|function|make_callable|@")
_LOOP = re.compile(r"\bfor [\w(), \[\]*]+ in\b|\n[ \t]*while\b|\bmap\(|Callback|Hook|Sequence|Handler")
_REWRAPS = re.compile(rf"\s([\w.\[\]'\"]+) ?= ?\(?\s*\1\s*\.(?:{'|'.join(sorted(trait('dataset-stages')))})\(")
_PASSES_THROUGH = re.compile(r"\s([\w.]+) ?= ?[\w.]+\(\1[,)]")
_READS = re.compile(r"(?: in (?:enumerate\(|tqdm\()?|\(iter\(|\.fit\()([\w.]+)[:),]")
_STAGE = re.compile(rf"\.(?:{'|'.join(sorted(trait('dataset-stages')))})\(")
_NEED_NO_LOOP = (".cache(", "use_multiprocessing", "sys.path.", *GPU_SETTINGS)
_LONGEST_CHAIN = 12
_Asked = set[tuple[object, ...]]
_LIBRARY_WORDS = ("tensorflow", "keras", "importlib")


class Relevance:
    """Its answers hold for every program of a project, for as long as no file changes."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._outlines: dict[str, Outline] = {}
        self._bits: dict[str, Inputs] = {}
        self._consulted: Inputs = 0

    def of(self, unit: Unit, node: ast.AST) -> Piece | None:
        """The settled piece for a definition, unless it is a nested one."""
        piece = self._outline(unit.path, unit).pieces.get(node)
        if piece is not None and piece.acts is None:
            self._settle(piece)
        return piece

    def definitions(self, unit: Unit) -> list[ast.AST]:
        return list(self._outline(unit.path, unit).pieces)

    def release(self) -> None:
        """Undo the cycles, which would keep whole trees until a full collection: slow, and seldom due."""
        for outline in self._outlines.values():
            outline.release()

    def paths_in(self, inputs: Inputs) -> list[str]:
        return [path for path, bit in self._bits.items() if inputs & bit]

    def _bit(self, path: str) -> Inputs:
        return self._bits.get(path) or self._bits.setdefault(path, 1 << len(self._bits))

    def _settle(self, start: Piece) -> None:
        """Decide a piece, and every undecided one that it mentions."""
        mentioned_by: dict[Piece, list[Piece]] = {start: []}
        pending, acting = [start], []
        while pending:
            piece = pending.pop()
            self._consulted = self._bit(piece.outline.unit.path)
            acts, mentions = self._read(piece)
            piece.rests_on = self._consulted
            acting += [piece] if acts else []
            for other in mentions:
                if other not in mentioned_by:
                    mentioned_by[other] = []
                    (pending if other.acts is None else acting if other.acts else []).append(other)
                mentioned_by[other].append(piece)
        for piece in mentioned_by:
            piece.acts = bool(piece.acts)
        for piece in acting:
            piece.acts = True
        # That a piece acts rests on one way to an act, so that an edit off that way leaves results standing.
        for piece in acting:
            for caller in mentioned_by[piece]:
                if not caller.matters and caller is not piece:
                    acting += [] if caller.acts else [caller]
                    caller.acts = caller.matters = True
                    caller.rests_on |= piece.rests_on
        _spread_inputs(mentioned_by)

    def _read(self, piece: Piece) -> tuple[bool, list[Piece]]:
        """Whether a piece acts in itself, and which others it mentions, where that can still change the answer."""
        text, outline = text_of(piece), piece.outline
        if _is_suspect(piece, text):
            piece.matters = True
            return True, []
        # A stage added to a dataset that outlives the call.
        acts = any("global " in text or not name.isidentifier() for name in _rewrapped(text))
        found = [method for methods in self._members(piece).values() for method in methods]
        for chain in set(_CHAIN.findall(text)):
            known = self._meaning(outline, chain)
            if known is None:
                acts = True
            elif known:
                found += known
            if piece.owner is not None and (chain.startswith(("self.", "cls.")) or chain == "super("):
                name = chain.rstrip("(").split(".")[1] if "." in chain else getattr(piece.node, "name", "")
                found += self._inherited(piece.owner, name, set())
        piece.matters |= acts and _MAY_REPEAT.search(text) is not None
        return acts, [] if piece.matters else found

    def _meaning(self, outline: Outline, chain: str) -> list[Piece] | None:
        """The pieces that a dotted name means, or None if it is something of TensorFlow's that acts."""
        known = outline.resolved.get(chain)
        if known is None:
            self._files.looked_at.clear()
            found = self._follow(outline, chain)
            known = outline.resolved[chain] = found, sum(map(self._bit, self._files.looked_at))
        self._consulted |= known[1]
        return known[0]

    def _follow(self, outline: Outline, chain: str) -> list[Piece] | None:
        parts = chain.rstrip("(").split(".")
        acts = chain[-1] == "(" and len(parts) > 1 and parts[-1] in ACTING_METHODS
        # `v1 = tf.compat.v1` makes a name of the module's own stand for TensorFlow.
        acts |= parts[0] in outline.names and _names_an_actor(parts[1:])
        acts |= chain in ("fit(", "run(", "eval(", "predict(") and parts[0] not in outline.names
        if acts:
            return None
        if parts[0] in outline.imports or outline.stars:
            return self._look_up(outline, parts, set())
        return outline.names.get(parts[0], [])

    def _look_up(self, outline: Outline, parts: list[str], asked: _Asked) -> list[Piece] | None:
        # Star imports make many ways to one module, and `from .a import b as a` a name that grows for ever.
        if (outline, *parts) in asked or len(parts) > _LONGEST_CHAIN:
            return []
        asked.add((outline, *parts))
        name, found = parts[0], list(outline.names.get(parts[0], ()))
        if name in outline.imports:
            level, module, member = outline.imports[name]
            sources = [(level, module, [member, *parts[1:]] if member else parts[1:])]
        else:
            sources = [] if found else [(level, module, parts) for level, module in outline.stars]
        for level, module, rest in sources:
            place = self._locate(outline.unit, level, module)
            if place is None:
                spelled = [*module.split("."), *rest]
                if any(word in module for word in _LIBRARY_WORDS) and _names_an_actor(spelled):
                    return None
            elif (inner := self._inside(place, rest, asked)) is None:
                return None
            else:
                found += inner
        return found

    def _inside(self, place: Place, parts: list[str], asked: _Asked) -> list[Piece] | None:
        if not parts:
            return []
        deeper = locating.in_folder(self._files, place.folder, parts[0]) if place.folder else None
        found = self._inside(deeper, parts[1:], asked) if deeper else []
        if found is None or place.path is None:
            return found
        self._files.looked_at.add(place.path)
        own = self._look_up(self._outline(place.path), parts, asked)
        return None if own is None else found + own

    def _locate(self, importer: Unit, level: int, module: str) -> Place | None:
        if level:
            return locating.relative(self._files, importer, level, module)
        found = locating.absolute(self._files, importer, module, [os.path.dirname(importer.path)])
        return found[1] if found else None

    def _members(self, piece: Piece) -> dict[str, list[Piece]]:
        if piece.members is None and isinstance(piece.node, ast.ClassDef):
            piece.members = {}
            for node in piece.node.body:
                if member := piece.outline.pieces.get(node):
                    for name in {getattr(node, "name", ""), *_SELF_STORE.findall(text_of(member))}:
                        piece.members.setdefault(name, []).append(member)
        return piece.members or {}

    def _inherited(self, cls: Piece, name: str, seen: set[Piece]) -> list[Piece]:
        """What `self.name` may be: a method of the class or of a base, or something that one of them sets."""
        if cls in seen or not isinstance(cls.node, ast.ClassDef):
            return []
        seen.add(cls)
        found = list(self._members(cls).get(name, ()))
        for base in cls.node.bases:
            for parent in self._meaning(cls.outline, dotted(base)) or ():
                found += self._inherited(parent, name, seen)
        return found

    def _outline(self, path: str, unit: Unit | None = None) -> Outline:
        outline = self._outlines.get(path)
        if outline is None or (unit is not None and outline.unit is not unit):
            outline = self._outlines[path] = outline_of(unit or self._files.unit(path))
        return outline


def _spread_inputs(mentioned_by: dict[Piece, list[Piece]]) -> None:
    """That a piece does not matter rests on all that it mentions, none of which acts."""
    pending = [piece for piece in mentioned_by if not piece.acts]
    while pending:
        piece = pending.pop()
        for caller in mentioned_by[piece]:
            if not caller.matters and piece.rests_on & ~caller.rests_on:
                caller.rests_on |= piece.rests_on
                pending += [] if caller.acts else [caller]


def _names_an_actor(parts: list[str]) -> bool:
    # `function` is also the name of a module of TensorFlow's, whose contents do not act.
    return not ACTING_NAMES.isdisjoint(parts) and not (
        "function" in parts[:-1] or parts[-2:] == ["framework", "function"]
    )


def _is_suspect(piece: Piece, text: str) -> bool:
    """Whether a piece may hold a finding although it runs nothing."""
    node = piece.node
    if isinstance(node, ast.ClassDef):
        return is_framework_class(node)
    if any(word in text for word in _NEED_NO_LOOP):
        return True
    if not piece.outline.unit.uses_tensorflow:
        return False
    if ("while True" in text or "while 1" in text) and "break" not in text:
        return True
    decorators = (dotted(getattr(each, "func", each)) for each in getattr(node, "decorator_list", ()))
    if any(name.rpartition(".")[2] in {last for _, last in _REPEATERS.decorators} for name in decorators):
        return True
    if not (("for " in text or "while " in text) and _may_rewrap(text)):
        return False
    loops = (each for each in statements_in([node]) if isinstance(each, (ast.For, ast.While)))
    return any(_may_rewrap(piece.outline.unit.lines_of(loop).partition("\n")[2]) for loop in loops)


def may_hold_a_finding(text: str) -> bool:
    """Whether a finding can stand in this very code, whatever it calls."""
    return any(word in text for word in _NEED_NO_LOOP) or bool(_LOOP.search(text))


def is_framework_class(cls: ast.ClassDef) -> bool:
    defined = {getattr(member, "name", "") for member in cls.body}
    bases = [dotted(base) for base in cls.bases]
    return any(
        not defined.isdisjoint(methods) and any(name.endswith(base) or name == base[1:] or not base for name in bases)
        for pattern, methods, _ in _REPEATERS.subclasses
        for base in [pattern.rpartition("*")[2]]
    )


def _rewrapped(text: str) -> list[str]:
    return _REWRAPS.findall(text) if _STAGE.search(text) else []


def _may_rewrap(loop: str) -> bool:
    """Whether a loop has `data = data.map(f)`, or `data = augment(data)` on something that it reads."""
    if _rewrapped(loop):
        return True
    read = set(_READS.findall(loop))
    return any(f" {name} = " in loop for name in read) and not read.isdisjoint(_PASSES_THROUGH.findall(loop))
