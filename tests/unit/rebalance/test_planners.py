"""A new planner needs nothing but its own code and an entry in the list."""

import re
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import pytest

from respread.api import Unmet
from respread.plan.moves import play_out
from respread.rebalance import arbiter, planners
from tests.support.sample_clusters import budget
from tests.support.snapshot_builder import NOW, World

PAGE = Path(__file__).parents[3] / "docs/contributing/extending.md"


@pytest.fixture
def retiring(monkeypatch):
    """The example in the docs, on a spread workload with a replica on a retiring node."""
    names = {}
    exec(dedent(re.search(r"```python\n(.*?)```", PAGE.read_text(), re.S)[1]), names)
    monkeypatch.setattr(planners, "PLANNERS", (*planners.PLANNERS, names["RetiringPlanner"]()))
    world = World(nodes=3)
    world.node("n1", labels={"example.com/retiring": "true"})
    world.spread()
    return world, world.deploy("web", [1, 1, 0])


def test_its_move_is_planned(retiring):
    world, web = retiring
    world.node("n2", unschedulable=False, taints=[{"key": "full", "effect": "NoSchedule"}])
    (move,) = play_out(world.snapshot, NOW).moves
    assert (move.spec.source, move.spec.destinations) == ("n1", ["n3"])
    assert world.placement(web) == [1, 1, 0], "a plan leaves its input as it was"


def test_the_arbiter_holds_it_to_a_pod_disruption_budget(retiring):
    world, web = retiring
    budget(world, "strict")
    assert world.decide(web).reason == Unmet.BLOCKED_BY_BUDGET


def test_a_request_can_waive_a_wait(retiring):
    world, web = retiring
    world.change(web, changed_at=NOW)
    (request,) = planners.requests_for(world.candidate(web))
    assert arbiter.grant(request).reason == Unmet.SETTLING
    assert arbiter.grant(replace(request, waives=frozenset({Unmet.SETTLING}))).source == "n1"
