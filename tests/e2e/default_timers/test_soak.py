"""Random outages, drains, rollouts and leader kills, with every feature on."""

import random
import time
from contextlib import ExitStack
from typing import get_args

import pytest

from respread.api.v1alpha1.policy import OwnRule
from respread.meta import HOSTNAME, ZONE
from respread.sandbox import samples
from respread.sandbox.machines import is_ready
from respread.watchdog.lease import Device
from tests.benchmarks.probes import megabytes
from tests.support.installation import metric
from tests.support.outage_helpers import Outages
from tests.support.power_outlets import Switchboard
from tests.support.redfish_bmcs import set_power
from tests.support.stopwatch import Stopwatch
from tests.support.watchdog_helpers import running_watchdogs

pytestmark = pytest.mark.soak
KINDS = ["Deployment", "StatefulSet", "VirtualMachine"]
POLICY = {
    "spread": {
        "workloads": KINDS,
        "goals": [{"topologyKey": ZONE}, {"topologyKey": HOSTNAME}],
        "method": "SurgeOrEvict",
        "repair": get_args(OwnRule),
        "makeRoom": True,
        "load": {},
    },
    "failover": {
        "workloads": KINDS[1:],
        "fencing": {"agents": {}, "watchdog": {}, "powerOn": "AfterRelease"},
    },
    "coverage": {},
}
WEB = 4
LONGEST_WAIT_MINUTES = 15
MOST_GROWTH_MB = 25


class Soak:
    def __init__(self, scene, board, watchdogs, dice):
        self.scene, self.board, self.watchdogs, self.dice = scene, board, watchdogs, dice
        self.outages, self.nodes = Outages(scene), list(scene.kubelets.machines)
        self.memory = {}
        """For each operator, its RSS at the end of each round in which it led."""

    # Troubles. Each starts one, and returns what ends it.

    def cut_cable(self, node):
        self.scene.kubelets.disconnect(node)
        return lambda: self._mend(node)

    def cut_power(self, node):
        self.board.is_on[node] = False
        self.scene.kubelets.power_off(node)
        return lambda: self._mend(node)

    def blink(self, node):
        self.outages.fail(node, by="disconnect")
        self.scene.kubelets.reconnect(node)

    def drain(self, node):
        self.scene.ask_to_drain(node)

        def end():
            self._until(f"{node} to be empty", lambda: not self._guests(node))
            self.scene.edit_node(node, unschedulable=False)

        return end

    def roll_out(self, _):
        name = self.dice.choice(["api", "cache"])
        self.scene.plane.kubectl("rollout", "restart", "-n", self.scene.namespace, "deploy", name)

    def kill_the_leader(self, _):
        time.sleep(self.dice.uniform(0, 180))  # At any stage of the other troubles.
        self._until("a leader", self._leader).kill()
        self.scene.installation.start()

    def play_a_round(self):
        outages = [self.cut_cable, self.cut_cable, self.cut_power, self.blink]
        troubles = self.dice.sample([*outages, self.drain, self.drain, self.roll_out], 2)
        troubles += [self.kill_the_leader] * (self.dice.random() < 0.3)
        nodes = self.dice.sample(self.nodes, len(troubles))
        print(
            *(f"{each.__name__} {node};" for each, node in zip(troubles, nodes, strict=True)),
            flush=True,
        )
        failed = {node for each, node in zip(troubles, nodes, strict=True) if each in outages}
        self.board.commands.clear()
        self.watchdogs.resets.clear()
        with self.scene.counting_ready("web") as ready:
            ends = [each(node) for each, node in zip(troubles, nodes, strict=True)]
            for end in filter(None, ends):
                end()
            self._until("calm", self._is_calm)
        touched = {*(each.split()[0] for each in self.board.commands), *self.watchdogs.resets}
        assert touched <= failed, "a healthy machine was fenced"
        assert failed or min(ready) >= WEB - 1, "a PodDisruptionBudget was broken"
        assert not self.scene.kubelets.overlaps, "a pod or VM ran twice"
        assert not any(r["status"].get("falseProof") for r in self.scene.client.all("NodeFailover"))
        leader = self._until("a leader", self._leader)
        self.memory.setdefault(leader, []).append(megabytes(leader.process.pid, "VmRSS"))

    def _mend(self, node):
        """Does what is left for a person: a machine that lost power, or failed twice, stays off."""
        machine = self.scene.kubelets.machines[node]
        self._until(f"{node} to fail", lambda: machine.reports or not self._is_ready(node))
        self._until(f"{node}'s release", lambda: machine.reports or self._is_released(node))
        self._until(f"{node}'s power-on", lambda: not self._is_being_powered_on(node))
        self.board.is_on[node] = True
        self.scene.kubelets.power_on(node)
        self.scene.kubelets.reconnect(node)

    def _is_released(self, node):
        """A pod can land on a machine that has just lost power, and whose watchdog was not
        armed."""
        status = self.outages.status(node)
        is_unproven = status.get("waitingFor") == "NoProof" and "not armed" in status["message"]
        if is_unproven and not self.scene.kubelets.machines[node].powered:
            self.outages.confirm(node)
        return not self._stateful(node)

    def _is_ready(self, node):
        return self.outages.readiness(node) == "True"

    def _is_being_powered_on(self, node):
        phase = self.outages.status(node).get("powerOn", {}).get("phase")
        return phase in ("Waiting", "PoweringOn")

    def _guests(self, node):
        on_it = (pod for pod in self.scene.all_pods() if pod["spec"].get("nodeName") == node)
        running = (pod for pod in on_it if pod["status"]["phase"] not in ("Succeeded", "Failed"))
        return [pod for pod in running if _owner(pod) != "DaemonSet"]

    def _stateful(self, node):
        return [pod for pod in self._guests(node) if _owner(pod) != "ReplicaSet"]

    def _leader(self):
        running = self.scene.installation.running
        return next((each for each in running if metric(each, "respread_leader")), None)

    def _is_calm(self):
        scene, nodes = self.scene, self.scene.client.all("Node")
        records = (each["status"] for each in scene.client.all("NodeFailover"))
        return (
            all(is_ready(node) and not node["spec"].get("taints") for node in nodes)
            and all(each.get("phase") == "Recovered" for each in records)
            and all(move.get("status", {}).get("outcome") for move in scene.moves())
            and not scene.marks()
            and not self.outages.marked()
            and scene.condition("Available")["status"] == "True"
            and sum(scene.placement("web")) == WEB
        )

    def _until(self, what, check):
        Stopwatch().until(what, check, LONGEST_WAIT_MINUTES)
        return check()


def _owner(pod):
    return next((each["kind"] for each in pod["metadata"].get("ownerReferences", ())), "ReplicaSet")


def populate(scene, board):
    scene.zones("abcabcabc")
    board.on_command = lambda node, _: set_power(scene.kubelets, board.is_on[node], node)
    for node in scene.kubelets.machines:
        scene.fence_secret(node, [board.outlet(node)])
    sized = {"containers": [samples.container(cpu="500m")]}
    for name, replicas in (("web", WEB), ("api", 6), ("cache", 2), ("only", 1)):
        scene.client.create(
            samples.workload("Deployment", name, scene.namespace, replicas, **sized)
        )
    for name in ("db", "queue"):
        scene.client.create(samples.workload("StatefulSet", name, scene.namespace, 3, **sized))
    for number in range(4):
        scene.client.create(samples.virtual_machine(f"vm-{number}", scene.namespace))
    scene.budget("web", maxUnavailable=1)
    scene.budget("only", minAvailable=1)
    scene.daemon_set("agent")


def test_nothing_breaks_and_every_wait_ends(stage, kubevirt, pytestconfig, record_property):
    seed, minutes = pytestconfig.getoption("soak_seed"), pytestconfig.getoption("soak_minutes")
    with ExitStack() as stack:
        populate(stage, board := stack.enter_context(Switchboard()))
        stage.installation.start()
        stage.installation.start()
        device = Device("Simulated watchdog", timeout=30)
        watchdogs = stack.enter_context(running_watchdogs(stage, device=device))
        stage.policy(**POLICY)
        Stopwatch().until("fences", lambda: stage.condition("Fenceable")["status"] == "True")
        soak, end = (
            Soak(stage, board, watchdogs, random.Random(seed)),
            time.monotonic() + minutes * 60,
        )
        while time.monotonic() < end:
            soak.play_a_round()
            lines = stage.installation.new_log_lines()
            assert not stage.installation.problems_in(lines)
            assert not [line for line in lines if "Traceback" in line]
    sizes = max(soak.memory.values(), key=len)
    rounds, records = sum(map(len, soak.memory.values())), stage.client.all("NodeFailover")
    record_property(
        "measured",
        f"{rounds} rounds, {len(records)} failovers, {len(stage.moves())} moves; "
        f"the longest leader went from {sizes[0]:.0f} to {sizes[-1]:.0f} MB in {len(sizes)} rounds",
    )
    assert all(each[-1] - each[0] < MOST_GROWTH_MB for each in soak.memory.values())
