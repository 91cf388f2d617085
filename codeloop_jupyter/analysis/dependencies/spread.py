"""Follows a change outward through the graph, and chooses tests for it."""

import heapq
from collections import deque
from dataclasses import dataclass

from ..apex.model import Method
from .graph import Component, Graph, Key
from .targets import Target


@dataclass(frozen=True)
class Reach:
    # In components: 1 for one that uses the target itself.
    distance: int
    certain: bool
    line: int
    # The last component on the way. None for the target.
    through: Component | None


def spread(graph: Graph, targets: list[Target]) -> dict[Key, Reach]:
    """All that depends on the targets, each by a certain way if there is one, and then by the shortest."""
    starts = [(key, True) for target in targets for key in target.keys]
    starts += [(key, False) for target in targets for key in target.namesakes]
    pending = [(not certain, 0, order, key, Reach(0, certain, 0, None)) for order, (key, certain) in enumerate(starts)]
    reached: dict[Key, Reach] = {}
    order = len(pending)
    while pending:
        *_, key, reach = heapq.heappop(pending)
        if key in reached:
            continue
        reached[key] = reach
        here = graph.components.get(key)
        for use in graph.users.get(key, ()):
            if use.user not in reached:
                there, certain, order = graph.components.get(use.user), reach.certain and use.certain, order + 1
                if here and there and (here.kind, here.name) == (there.kind, there.name):
                    onward = Reach(reach.distance, certain, reach.line or use.line, reach.through)
                else:
                    # The saving of a record is no component, so it is no step.
                    through = here if here and reach.distance else reach.through
                    onward = Reach(reach.distance + bool(there), certain, use.line, through)
                heapq.heappush(pending, (not certain, onward.distance, order, use.user, onward))
    for use in (use for target in targets for base in target.bases for use in graph.users.get(base, ())):
        reached.setdefault(use.user, Reach(1, False, use.line, None))
    return reached


def test_class(key: Key) -> str:
    is_run = isinstance(key, Method) and (key.is_test or "testsetup" in key.annotations)
    return key.owner.label if is_run and isinstance(key, Method) else ""


def choose_tests(graph: Graph, reached: dict[Key, Reach]) -> tuple[list[str], list[str]]:
    """A few test classes that reach all the nearest methods between them, and the methods that none reaches."""
    code = {
        k: r for k, r in reached.items() if isinstance(k, Method) and k.kind != "initializer" and not k.in_test_code
    }
    nearest = min((reach.distance for reach in code.values()), default=0)
    methods = [method for method, reach in code.items() if reach.distance == nearest and method.has_body]
    # One bit for each method, carried to all that depend on it.
    bits: dict[Key, int] = {method: 1 << place for place, method in enumerate(methods)}
    pending = deque(bits)
    waiting = set(bits)
    while pending:
        waiting.remove(key := pending.popleft())
        for use in graph.users.get(key, ()):
            if bits[key] & ~bits.get(use.user, 0):
                bits[use.user] = bits.get(use.user, 0) | bits[key]
                if use.user not in waiting:
                    waiting.add(use.user)
                    pending.append(use.user)
    covers: dict[str, int] = {}
    closeness: dict[str, tuple[bool, int]] = {}
    for key, reach in reached.items():
        if name := test_class(key):
            covers[name] = covers.get(name, 0) | bits.get(key, 0)
            closeness.setdefault(name, (not reach.certain, reach.distance))
    # A changed test is always run. Then the nearest come first: a far one may pass by without touching the change.
    chosen: list[str] = []
    covered = 0
    for level in sorted(set(closeness.values())):
        candidates = sorted(name for name in covers if closeness[name] == level)
        while candidates:
            best = max(candidates, key=lambda name: (covers[name] & ~covered).bit_count())
            if covers[best] & ~covered or level[1] == 0 or not chosen:
                chosen.append(best)
                covered |= covers[best]
                candidates.remove(best)
            else:
                break
    return sorted(chosen), sorted({method.label for place, method in enumerate(methods) if not covered >> place & 1})
