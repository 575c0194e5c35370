"""The invariants at the top of `respread.failover`, tried on simulated outages."""

import re
from pathlib import Path

import pytest

from respread.failover import guards
from tests.support.outage_model import BrokenInvariantError, Model

SEEDS = range(1000)
DIAGRAM = Path(__file__).parents[3] / "docs/reference/fencing.md"


def play(seed):
    try:
        return Model(seed).play()
    except BrokenInvariantError as broken:
        broken.add_note(f"To see it again: Model({seed}).play()")
        raise


def test_the_invariants_hold_and_the_diagram_in_the_docs_has_the_arrows_that_are_taken():
    edges = {edge for seed in SEEDS for edge in play(seed).edges}
    taken = {(old or "[*]", new) for old, new in edges if old != new}
    drawn = set(re.findall(r"^ +(\S+) --> (\w+)", DIAGRAM.read_text(), re.MULTILINE))
    # One write can store two steps: a fence that is called off or inherited, and its power-on.
    two_steps = {(old, "Undone") for old, new in drawn if new == "CalledOff"}
    assert drawn <= taken <= drawn | two_steps


# This model has no watchdog, and no queue of evictions. test_self_fence.py and test_evictions.py
# have the guards that concern those.
ELSEWHERE = (guards.not_armed, guards.no_driver, guards.being_evicted, guards.taint_comes_first)
GUARDS = [each for each in guards.GUARDS if each.check not in ELSEWHERE]


@pytest.mark.parametrize("guard", GUARDS, ids=lambda guard: guard.check.__name__)
@pytest.mark.chaos
def test_an_invariant_breaks_without_any_one_guard(guard, monkeypatch):
    monkeypatch.setattr(guards, "GUARDS", [each for each in guards.GUARDS if each is not guard])
    with pytest.raises(BrokenInvariantError):
        all(play(seed) for seed in SEEDS)
