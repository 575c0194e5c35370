"""The real operator process on a large, mixed cluster. It measures, and asserts no speed."""

import itertools
import statistics
import time
from datetime import UTC, datetime

from respread.api import crds, timestamp
from respread.meta import HOSTNAME
from respread.sandbox import samples
from respread.sandbox.cluster import install_steering
from respread.sandbox.operator_process import OperatorProcess
from respread.sandbox.waiting import wait_for
from tests.benchmarks.filling import REPLICAS, Filling, namespace_of, node_name
from tests.benchmarks.probes import (
    BUSY_PAUSE,
    RESTING_PAUSE,
    Lateness,
    cpu_seconds,
    megabytes,
    report,
)
from tests.benchmarks.shapes import (
    EVEN,
    EVERY_PLANNER,
    GENERAL,
    KINDS_SPREAD,
    Shape,
    node_affinity,
    pool_of,
)
from tests.support.installation import metric

PATIENCE = 300
STABLE_SECONDS = 10
STATUS_REPORT_SECONDS = 300
UPDATES_PER_SECOND = 200
SPREAD = EVERY_PLANNER | {"load": None, "stableFor": f"{STABLE_SECONDS}s"}


class Bench:
    def __init__(self, plane, nodes, seconds):
        self.plane, self.client, self.nodes, self.seconds = plane, plane.client, nodes, seconds
        for definition in crds.definitions():
            self.client.create(definition)
        self.filling = Filling(plane)
        self.filling.fill(nodes)
        self.apps = len(self.filling.workloads)
        self.edits, self.figures = itertools.count(1), {}
        last = namespace_of(self.apps - 1)
        wait_for(
            "the API server's cache",
            lambda: (
                len(self.client.all("Pod", last, resourceVersion="0"))
                == len(self.client.all("Pod", last))
            ),
            PATIENCE,
        )

    def __str__(self):
        size = self.filling.foundry.pod_bytes / 1000
        return f"{self.nodes:,} nodes, {self.apps * REPLICAS:,} pods of about {size:.0f} KB"

    def run_start(self):
        self.start()
        self.decide_all()
        self.stop()

    def run_all(self):
        self.start()
        self.decide_all()
        self.rest()
        self.churn()
        self.react()
        self.zone_returns()
        self.huge_workloads()
        self.many_policies()
        self.stop()

    def start(self):
        # A large workload is not moved by soft taint, which is limited to 50 nodes.
        install_steering(self.plane)
        spec = {
            "namespaceSelector": {},
            "mode": "Observe",
            "spread": SPREAD | {"load": EVERY_PLANNER["load"]},
            "failover": {"workloads": KINDS_SPREAD},
            "coverage": {},
        }
        self.client.create({"kind": "PlacementPolicy", "metadata": {"name": "all"}, "spec": spec})
        started = time.monotonic()
        self.operator = OperatorProcess(self.plane, self.plane.kubeconfig)
        self.pid, self.lateness = self.operator.process.pid, Lateness(self.client, self.operator)
        self.operator.until_ready(PATIENCE)
        self.figures["ready"] = time.monotonic() - started
        report(
            "start to `/readyz`",
            f"{self.figures['ready']:.1f} s ({cpu_seconds(self.pid):.1f} s of CPU)",
        )
        wait_for("the first status", lambda: self.reasons("all"), PATIENCE)
        wait_for("exact steering", lambda: self.status()["spread"].get("steering") == "Nominate")
        self.until_idle()

    def decide_all(self):
        seconds = statistics.median(self.deciding_anew() for _ in range(3))
        self.figures |= {"deciding": seconds, "rss": megabytes(self.pid, "VmHWM")}
        report("deciding for every workload once", f"{seconds:.2f} s")

    def deciding_anew(self):
        before = self.deciding()
        generation = self.client.patch(
            "PlacementPolicy", "all", {"spec": {"priority": -next(self.edits)}}
        )["metadata"]["generation"]
        wait_for("the status", lambda: self.status()["observedGeneration"] == generation, PATIENCE)
        return self.deciding() - before

    def rest(self):
        self.lateness.pause = RESTING_PAUSE
        before, started = cpu_seconds(self.pid), time.monotonic()
        beats = (self.filling.node(number) for number in itertools.cycle(range(self.nodes)))
        self.pace(beats, self.nodes / STATUS_REPORT_SECONDS)
        share = (cpu_seconds(self.pid) - before) / (time.monotonic() - started)
        report("CPU at rest, with node heartbeats", f"{share:.1%} of a core")
        self.lateness.pause = BUSY_PAUSE

    def churn(self):
        updates = (
            self.filling.pod(beat % self.apps, beat % REPLICAS, beat // self.apps + 1)
            for beat in itertools.count()
        )
        self.lateness.pause = RESTING_PAUSE
        behind, memory, cpu = [], [], cpu_seconds(self.pid)
        sent = metric(self.operator, "respread_watch_events_total", kind="Pod")
        for _ in range(2):
            sent += self.pace(updates, UPDATES_PER_SECOND)
            behind.append(sent - metric(self.operator, "respread_watch_events_total", kind="Pod"))
            memory.append(megabytes(self.pid, "VmRSS"))
        times = f"after {self.seconds} s and {2 * self.seconds} s"
        report(
            f"200 pod updates a second: backlog {times}", f"{behind[0]:.0f}, {behind[1]:.0f} events"
        )
        report(f"200 pod updates a second: RSS {times}", f"{memory[0]:.0f}, {memory[1]:.0f} MB")
        self.figures["churn"] = (cpu_seconds(self.pid) - cpu) / 2 / self.seconds
        report("200 pod updates a second: CPU", f"{self.figures['churn']:.0%} of a core")
        self.lateness.pause = BUSY_PAUSE

    def react(self):
        pair = Shape(
            spec={"affinity": node_affinity((HOSTNAME, "In", [node_name(0), node_name(1)]))}
        )
        self.filling.put([self.filling.node(1, ready=False)])
        namespace = self.filling.add_workload([0, 0], pair)
        self.client.create(samples.policy("enforced", namespace, spread=SPREAD))
        wait_for(
            "its status",
            lambda: self.status("enforced").get("spread", {}).get("workloads"),
            PATIENCE,
        )
        since = int(time.time()) + 2
        ready = {
            "type": "Ready",
            "status": "True",
            "lastTransitionTime": timestamp(datetime.fromtimestamp(since, UTC)),
        }
        self.client.patch("Node", node_name(1), {"status": {"conditions": [ready]}}, part="status")

        def evicted():
            return any(
                "deletionTimestamp" in pod["metadata"] for pod in self.client.all("Pod", namespace)
            )

        wait_for("the eviction", evicted, PATIENCE)
        report(
            "a node becomes stable, to the first eviction",
            f"{time.time() - since - STABLE_SECONDS:.2f} s",
        )
        self.client.delete("PlacementPolicy", "enforced")

    def zone_returns(self):
        zone = range(0, self.nodes, 3)[: self.nodes * 3 // 10]
        self.filling.put(self.filling.node(number, ready=False) for number in zone)
        self.until_idle()
        started = time.monotonic()
        self.filling.put(map(self.filling.node, zone))
        report(
            f"a zone of {len(zone):,} nodes returns, to all decided",
            f"{self.until_idle() - started:.1f} s",
        )

    def huge_workloads(self):
        """In two zones. The first could move, the second fits nowhere, the third is tied down."""
        replicas = min(2000, 2 * self.nodes)
        two_zones = [n for n in range(self.nodes) if n % 3 and pool_of(n) == GENERAL]
        placement = list(itertools.islice(itertools.cycle(two_zones), replicas))
        too_large = Shape(spec=EVEN.spec | {"containers": [samples.container(memory="256Gi")]})
        for shape, reason in (
            (EVEN, "Observing"),
            (too_large, "DoesNotFit"),
            (Shape("StatefulSet", EVEN.spec), "DoesNotFit"),
        ):
            self.until_decided(self.filling.add_workload(placement, shape), reason)
        report(
            f"deciding, with 3 more workloads of {replicas:,} replicas",
            f"{self.deciding_anew():.2f} s",
        )

    def until_decided(self, namespace, reason):
        """A policy of its own, as the status lists only the worst."""
        self.client.create(samples.policy(namespace, namespace, mode="Observe", spread=SPREAD))
        wait_for(reason, lambda: self.reasons(namespace) == {reason}, PATIENCE)
        self.client.delete("PlacementPolicy", namespace)
        self.until_idle()

    def many_policies(self):
        for number in range(200):
            namespace = namespace_of(number * 25 % self.apps)
            self.client.create(
                samples.policy(f"team-{number}", namespace, mode="Observe", spread=SPREAD)
            )
        wait_for(
            "their status",
            lambda: all(p["status"].get("spread") for p in self.client.all("PlacementPolicy")),
            PATIENCE,
        )
        self.until_idle()
        report("deciding, with 200 more policies as well", f"{self.deciding_anew():.2f} s")

    def stop(self):
        self.lateness.stop()
        for what, seconds in self.lateness.worst.items():
            report(f"{what}: late by at most", f"{seconds:.2f} s")
        self.figures |= {
            "hold": max(self.lateness.worst[route] for route in ("/healthz", "/metrics")),
            "peak": megabytes(self.pid, "VmHWM"),
        }
        report("peak RSS, after all of this", f"{self.figures['peak']:.0f} MB")
        self.operator.stop()

    def status(self, policy="all"):
        return self.client.get("PlacementPolicy", policy)["status"]

    def reasons(self, policy):
        return {each["reason"] for each in self.status(policy).get("spread", {}).get("worst", ())}

    def deciding(self):
        return metric(self.operator, "respread_decision_duration_seconds_sum")

    def until_idle(self):
        """Returns when the last decision was made, once there has been none for three seconds."""
        spent, last = self.deciding(), time.monotonic()
        while time.monotonic() < last + 3:
            time.sleep(0.2)
            if (now := self.deciding()) != spent:
                spent, last = now, time.monotonic()
        return last

    def pace(self, entries, per_second):
        started, sent = time.monotonic(), 0
        while (elapsed := time.monotonic() - started) < self.seconds:
            due = int(elapsed * per_second) - sent
            self.filling.put(itertools.islice(entries, due))
            sent += due
            time.sleep(0.05)
        return sent
