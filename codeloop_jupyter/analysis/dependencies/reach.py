"""Follows a change outward through the graph."""

import heapq
import itertools
from dataclasses import dataclass

from .graph import Component, Graph, Key, Use
from .targets import Target


@dataclass(frozen=True)
class Reach:
    """How a change reaches one key."""

    # In components: 1 for one that uses the target itself.
    distance: int
    certain: bool
    line: int
    # The last component on the way. None for the target.
    through: Component | None

    @property
    def rank(self) -> tuple[bool, int]:
        """Lower is better: what is certain, and then what is near."""
        return not self.certain, self.distance


def find_reached(graph: Graph, targets: list[Target]) -> dict[Key, Reach]:
    """All that depends on the targets, each by its best path, the best first."""
    pending: list[tuple[tuple[bool, int], int, Key, Reach]] = []
    arrival = itertools.count()

    def push(key: Key, reach: Reach) -> None:
        heapq.heappush(pending, (reach.rank, next(arrival), key, reach))

    for target in targets:
        for key in target.keys:
            push(key, Reach(0, True, 0, None))
        for key in target.possible_keys:
            push(key, Reach(0, False, 0, None))
    reached: dict[Key, Reach] = {}
    while pending:
        _, _, key, reach = heapq.heappop(pending)
        if key in reached:
            continue
        reached[key] = reach
        for use in graph.users.get(key, ()):
            if use.user not in reached:
                push(use.user, _onward(graph, key, reach, use))
    for target in targets:
        for base in target.bases:
            for use in graph.users.get(base, ()):
                reached.setdefault(use.user, Reach(1, False, use.line, None))
    return reached


def _onward(graph: Graph, key: Key, reach: Reach, use: Use) -> Reach:
    """How a change that has reached a key reaches one of its users."""
    here = graph.components.get(key)
    there = graph.components.get(use.user)
    certain = reach.certain and use.certain
    if here and there and (here.kind, here.name) == (there.kind, there.name):
        return Reach(reach.distance, certain, reach.line or use.line, reach.through)
    through = reach.through
    if here and reach.distance > 0:
        through = here
    if there is None:  # The saving of a record is no component, so it is no step.
        return Reach(reach.distance, certain, use.line, through)
    return Reach(reach.distance + 1, certain, use.line, through)
