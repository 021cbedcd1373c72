"""Which signs of graph mode hold for which loop."""

from __future__ import annotations

from collections import Counter

from tfleaklint.analysis.interpreter.machine import ModeSign
from tfleaklint.analysis.trace import Branch, Loop, Node, Region, Root, Sign, events_in
from tfleaklint.knowledge import trait

Signs = frozenset[ModeSign]
_NONE: Signs = frozenset()
_SWITCH: Signs = frozenset({"eager off"})
_USES: Signs = frozenset({"default session", "graph call", "needs a graph"})
_OLD_NAME: Signs = frozenset({"tf1 name"})


def out_of_reach(roots: list[Root], signs: set[ModeSign], declared: tuple[int, ...] | None) -> dict[Loop, Signs]:
    """For each loop that some of the program's signs do not reach, those signs."""
    is_for_2 = declared is not None and declared[0] > 1
    local = _SWITCH | (_OLD_NAME if is_for_2 else _NONE)
    # On a release that is not known, a graph's use shows version 1 for all of the code, unless a switch explains it.
    if is_for_2 or "tf2 name" in signs or "eager off" in signs:
        local |= _USES
    local &= signs
    if not local or any(isinstance(each, Sign) and each.sign == "eager off" for each in roots[0].region.children):
        return {}
    reach = _Reach(local)
    shown = {root: found for root in roots if (found := reach.around(root.region))}
    private = {root for root, found in shown.items() if _is_a_test(root) or (found & _SWITCH and _is_a_job(root))}
    for root in (root for root in roots if root.loops):
        given = _NONE
        for other, found in shown.items():
            if other is not root:
                # A name of TensorFlow 1 shows the release, which is the same for all of the code.
                given |= found & _OLD_NAME if other in private and not _may_precede(other, root) else found
        reach.descend(root.region, given)
    return {loop: local - found for loop, found in reach.loops.items() if found != local}


def _is_a_test(root: Root) -> bool:
    return root.function is not None and root.function.unit.is_test and root.function.name.startswith("test")


def _is_a_job(root: Root) -> bool:
    """Whether a function that nothing calls chooses the mode for work of its own, and not for what follows it."""
    if root.function is None or not trait("set-up-entry-points").isdisjoint(root.function.name.lower().split("_")):
        return False
    return any(event.kind == "run" and "initializes" not in event.flags for event in root.events)


def _may_precede(job: Root, root: Root) -> bool:
    """A job may call a function through something unknown, or leave its object to the other methods."""
    first, second = job.function, root.function
    outermost = root.loops[-1]
    if outermost.framework and not outermost.is_presumed:
        return True  # Nothing shows which code has handed the framework this function.
    if first is None or second is None:
        return False
    if second.name in first.unit.mentions(first.node).called:
        return True
    if first.owner is None or second.owner is None or _is_a_test(job):
        return False
    return first.owner in second.owner.lineage or second.owner in first.owner.lineage


class _Reach:
    def __init__(self, local: Signs) -> None:
        self._local = local
        self._within: dict[int, Signs] = {}
        self._descended: set[tuple[int, Signs]] = set()
        self.loops: dict[Loop, Signs] = {}

    def around(self, node: Node) -> Signs:
        """What a part of the trace shows of the code around it."""
        if isinstance(node, Sign):
            return self._local & {node.sign}
        if not isinstance(node, Region):
            return _NONE
        found = self._inside(node)
        if "tf1 name" in found and isinstance(node, Branch) and self._is_a_leftover(node):
            return found & _SWITCH
        return found

    def _inside(self, region: Region) -> Signs:
        key = id(region.children)
        if key not in self._within:
            self._within[key] = _NONE
            self._within[key] = _NONE.union(*map(self.around, region.children))
        return self._within[key]

    def _is_a_leftover(self, branch: Branch) -> bool:
        """A branch that the project's release cannot run, and that the program's work does without."""
        rival = branch.rival
        if rival is None or rival.ends_the_call or "tf1 name" in self._inside(rival):
            return False
        return not any(event.label == "tf.placeholder" for event in events_in(branch)) and not _runs_in_a_loop(branch)

    def descend(self, region: Region, given: Signs) -> None:
        if isinstance(region, Loop):
            given |= self._inside(region)  # One turn may take one branch, and the next another.
            self.loops[region] = given | self.loops.get(region, _NONE)
        if (id(region.children), given) in self._descended:
            return
        self._descended.add((id(region.children), given))
        branches: list[tuple[Branch, Signs]] = []
        shown: dict[Node, Signs] = {}
        for child in region.children:
            if not isinstance(child, Branch) or child.rival is None:
                shown[child] = self.around(child)
            elif found := self.around(child):
                branches.append((child, found))
        counts = Counter(sign for found in shown.values() for sign in found)
        for child in region.children:
            if isinstance(child, Region):
                # What a region itself holds may be in a branch that excludes its loops.
                own = shown.get(child, _NONE)
                plain = (sign for sign, count in counts.items() if count > (sign in own))
                beside = (found for each, found in branches if each is not child and not _excludes(each, child))
                self.descend(child, given.union(plain, *beside))


def _excludes(branch: Branch, other: Region) -> bool:
    return branch.rival is other or (branch.ends_the_call and branch.end < other.start)


def _runs_in_a_loop(region: Region) -> bool:
    pending, seen = [region], set()
    while pending:
        inner = pending.pop()
        if isinstance(inner, Loop):
            if any(event.kind == "run" for event in events_in(inner)):
                return True
        elif id(inner.children) not in seen:
            seen.add(id(inner.children))
            pending += [each for each in inner.children if isinstance(each, Region)]
    return False
