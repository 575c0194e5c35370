"""What holds on random clusters with every rule on, judged without the product's own measures."""

import random
from collections import Counter

import pytest

from respread.meta import HOSTNAME, ZONE
from respread.plan.moves import play_out
from respread.sandbox.samples import container
from respread.workloads.launchers import relocate
from tests.support.load_snapshot_builder import LoadWorld
from tests.support.own_rules import (
    EVERY_RULE,
    RESERVED,
    apart_from,
    near,
    only_on,
    prefers,
    spread_over,
)

SEEDS = 150
REQUIRED = ("NodeAffinity", "NodeTaints", "PodAffinity")


class Drifted:
    def __init__(self, seed):
        dice = random.Random(seed)
        self.max_skew = dice.choice([1, 2, 10])
        goals = [{"topologyKey": HOSTNAME, "maxSkew": self.max_skew}]
        load = dice.choice([None, {}])
        self.world = LoadWorld(repair=EVERY_RULE, method="SurgeOrEvict", goals=goals, load=load)
        self.zones = {f"n{n}": dice.choice("abc") for n in range(dice.randint(3, 7))}
        self.tainted = {node for node in self.zones if dice.random() < 0.15}
        for node, zone in self.zones.items():
            self.world.host(node, zone=zone, taints=[RESERVED] * (node in self.tainted))
        self.rules, room = {}, dict.fromkeys(self.zones, 100)
        names = [f"app-{number}" for number in range(dice.randint(2, 8))]
        for name in names:
            cpu, nodes = dice.choice([5, 10, 25, 45]), []
            for node in dice.choices(list(room), k=dice.choice([1, 1, 2, 3, 4])):
                nodes += [node] * (room[node] >= cpu)
                room[node] -= cpu * (room[node] >= cpu)
            self._add(dice, name, nodes, cpu, dice.choice([n for n in names if n != name]))

    def _add(self, dice, name, nodes, cpu, other):
        rules = self.rules[name] = {}
        affinity, spec = {}, {}
        if dice.random() < 0.35:
            rules["only"] = dice.sample(list(self.zones), dice.randint(1, 3))
            affinity |= only_on(*rules["only"])
        elif dice.random() < 0.5:
            affinity |= prefers(**{n: dice.randint(1, 3) for n in dice.sample(list(self.zones), 2)})
        if dice.random() < 0.2:
            rules["near"] = other, dice.choice([HOSTNAME, ZONE])
            affinity |= near(*rules["near"])
        elif dice.random() < 0.2:
            affinity |= apart_from(other)
        if dice.random() < 0.3:
            rules["zones"] = True
            when = dice.choice(["DoNotSchedule", "ScheduleAnyway"])
            spec["topologySpreadConstraints"] = spread_over(ZONE, when, app=name)
        containers = [container(cpu=str(cpu))]
        if len(nodes) == 1 and dice.random() < 0.5:
            launcher = {"containers": containers, "affinity": affinity} | spec
            self.world.vm(
                name, nodes[0], {"app": name}, launcher=launcher, affinity=affinity, **spec
            )
        elif nodes:
            labels = {"pod-template-hash": "1"}
            self.world.deploy_on(
                name, nodes, labels=labels, containers=containers, affinity=affinity, **spec
            )

    def pods(self):
        return [(pod.uid, pod.labels["app"], pod.node) for pod in self.world.snapshot.pods]

    def broken(self):
        """The pods that break a rule about nodes, and those that break a pod affinity."""
        pods, of_nodes, of_pods = self.pods(), set(), set()
        for uid, app, node in pods:
            if node in self.tainted or node not in self.rules[app].get("only", [node]):
                of_nodes.add(uid)
            other, key = self.rules[app].get("near", (app, HOSTNAME))
            place = self.zones.get if key == ZONE else str
            if all(place(at) != place(node) for _, name, at in pods if name == other):
                of_pods.add(uid)
        return of_nodes, of_pods

    def excess(self, app, place, max_skew):
        """By how much the app's skew is over the limit, if it is where its rules allow."""
        allowed = set(self.rules[app].get("only", self.zones)) - self.tainted
        nodes = [node for _, name, node in self.pods() if name == app]
        counts = Counter(map(place, nodes))
        fewest = min((counts[place(node)] for node in allowed), default=0)
        return max(max(counts.values(), default=0) - fewest - max_skew, 0) * allowed.issuperset(
            nodes
        )

    def skews(self):
        goals = {app: self.excess(app, str, self.max_skew) for app in self.rules}
        own = (app for app, rules in self.rules.items() if "zones" in rules)
        return goals, {app: self.excess(app, self.zones.get, 1) for app in own}


@pytest.mark.parametrize("first", range(0, SEEDS, 50))
def test_moves_end_and_make_nothing_worse_and_a_second_run_moves_nothing(first):
    causes = Counter()
    for seed in range(first, first + 50):
        cluster = Drifted(seed)
        snapshot, at_first = cluster.world.snapshot, cluster.broken()
        for move in (each.spec for each in play_out(snapshot, cluster.world.now).moves):
            broken, (goals, own) = cluster.broken(), cluster.skews()
            relocate(snapshot, snapshot.pods.get(move.pod.uid), move.destinations[0])
            causes[move.cause] += 1
            now_broken, (new_goals, new_own) = cluster.broken(), cluster.skews()
            assert now_broken[0] <= broken[0], seed
            if move.cause not in REQUIRED:
                assert now_broken[1] <= broken[1], seed
                assert all(
                    new_goals[app] <= goals[app]
                    for app in goals
                    if _was_judged(cluster, app, broken)
                ), seed
            if move.cause not in (*REQUIRED, "Skew", "BrokenAntiAffinity"):
                assert all(
                    new_own[app] <= own[app] for app in own if _was_judged(cluster, app, broken)
                ), seed
        assert all(now <= then for now, then in zip(cluster.broken(), at_first, strict=True)), seed
        assert play_out(snapshot, cluster.world.now).moves == [], seed
        assert max(snapshot.pods.requested_on(node)["cpu"] for node in cluster.zones) <= 100_000
    assert causes.keys() >= {*EVERY_RULE, "Skew", "Load"}


def _was_judged(cluster, app, broken):
    return all(uid not in broken[0] for uid, name, _ in cluster.pods() if name == app)
