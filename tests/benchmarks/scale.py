"""`make bench`: the real operator process on a large cluster. It measures, and asserts no speed."""

import argparse
import itertools
import subprocess
import sys
import time
from datetime import UTC, datetime

from respread.api import crds, timestamp
from respread.meta import HOSTNAME, ZONE
from respread.sandbox import samples
from respread.sandbox.cluster import control_plane, install_steering
from respread.sandbox.operator_process import OperatorProcess
from respread.sandbox.waiting import wait_for
from tests.benchmarks.filling import REPLICAS, Filling, namespace_of, node_name
from tests.benchmarks.peer import run_descheduler
from tests.benchmarks.probes import BUSY_PAUSE, RESTING_PAUSE, Lateness, cpu_seconds, megabytes
from tests.e2e.installation import metric

PATIENCE = 300
STABLE_SECONDS = 10
STATUS_REPORT_SECONDS = 300
UPDATES_PER_SECOND = 200
SPREAD = {
    "goals": [{"topologyKey": ZONE}, {"topologyKey": HOSTNAME}],
    "stableFor": f"{STABLE_SECONDS}s",
}
DUMPED = "nodes,namespaces,pods,deployments,replicasets,statefulsets,daemonsets,pdb"


def report(what, figure):
    print(f"| {what:<58} | {figure:<36} |", flush=True)


class Bench:
    def __init__(self, plane, nodes, seconds):
        self.plane, self.client, self.nodes, self.seconds = plane, plane.client, nodes, seconds
        for definition in crds.definitions():
            self.client.create(definition)
        self.filling = Filling(plane)
        self.filling.fill(nodes)
        self.apps = len(self.filling.placements)
        self.edits = itertools.count(1)
        last = namespace_of(self.apps - 1)
        wait_for(
            "the API server's cache",
            lambda: (
                len(self.client.all("Pod", last, resourceVersion="0"))
                == len(self.client.all("Pod", last))
            ),
            PATIENCE,
        )

    def heading(self):
        size = self.filling.pod_bytes / 1000
        report(f"{self.nodes:,} nodes, {self.apps * REPLICAS:,} pods of {size:.1f} KB", "measured")
        report("-" * 58, "-" * 36)

    def start(self):
        # A large workload is not moved by soft taint, which is limited to 50 nodes.
        install_steering(self.plane)
        spec = {
            "namespaceSelector": {},
            "mode": "Observe",
            "spread": SPREAD,
            "failover": {},
            "coverage": {},
        }
        self.client.create({"kind": "PlacementPolicy", "metadata": {"name": "all"}, "spec": spec})
        started = time.monotonic()
        self.operator = OperatorProcess(self.plane, self.plane.kubeconfig)
        self.pid, self.lateness = self.operator.process.pid, Lateness(self.client, self.operator)
        self.operator.until_ready(PATIENCE)
        report(
            "start to /readyz",
            f"{time.monotonic() - started:.1f} s ({cpu_seconds(self.pid):.1f} s of CPU)",
        )
        wait_for("the first status", lambda: self.reasons() == {"Observing"}, PATIENCE)
        wait_for("exact steering", lambda: self.status()["spread"].get("steering") == "Nominate")
        self.until_idle()

    def decide_all(self, label="deciding for every workload once"):
        before, started = self.deciding(), time.monotonic()
        generation = self.client.patch(
            "PlacementPolicy", "all", {"spec": {"priority": -next(self.edits)}}
        )["metadata"]["generation"]
        wait_for("the status", lambda: self.status()["observedGeneration"] == generation, PATIENCE)
        whole = time.monotonic() - started
        report(
            label,
            f"{self.deciding() - before:.2f} s ({whole:.2f} s from edit to status)",
        )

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
        report(
            "200 pod updates a second: CPU",
            f"{(cpu_seconds(self.pid) - cpu) / 2 / self.seconds:.0%} of a core",
        )

    def react(self):
        pair = {"key": HOSTNAME, "operator": "In", "values": [node_name(0), node_name(1)]}
        required = {
            "requiredDuringSchedulingIgnoredDuringExecution": {
                "nodeSelectorTerms": [{"matchExpressions": [pair]}]
            }
        }
        self.filling.put([self.filling.node(1, ready=False)])
        namespace = self.filling.add_workload([0, 0], affinity={"nodeAffinity": required})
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

    def large_workload(self):
        replicas = min(2000, 2 * self.nodes)
        two_zones = [number for number in range(self.nodes) if number % 3]
        namespace = self.filling.add_workload(
            list(itertools.islice(itertools.cycle(two_zones), replicas))
        )
        wait_for("its move", lambda: self.reasons(namespace) == {"Observing"}, PATIENCE)
        self.until_idle()
        self.decide_all(f"deciding, with one more workload of {replicas:,} replicas")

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
        self.decide_all("deciding, with 200 more policies as well")

    def stop(self):
        self.lateness.stop()
        for what, seconds in self.lateness.worst.items():
            report(f"{what}: late by at most", f"{seconds:.2f} s")
        report("peak RSS, after all of this", f"{megabytes(self.pid, 'VmHWM'):.0f} MB")
        self.operator.stop()

    def audit(self):
        dump = self.plane.home / "dump.json"
        dump.write_text(self.plane.kubectl("get", DUMPED, "-A", "-o", "json"))
        for label, flags in (
            ("the cluster", ()),
            (f"its dump of {dump.stat().st_size >> 20} MB", ("-f", dump)),
        ):
            started = time.monotonic()
            command = [sys.executable, "-m", "respread", "audit", *flags]
            result = subprocess.run(command, env=self.plane.environment(), capture_output=True)
            assert result.returncode == 1, result.stderr
            report(f"audit of {label}", f"{time.monotonic() - started:.1f} s")

    def status(self, policy="all"):
        return self.client.get("PlacementPolicy", policy)["status"]

    def reasons(self, namespace=None):
        worst = self.status().get("spread", {}).get("worst", ())
        return {each["reason"] for each in worst if namespace in (None, each["namespace"])}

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="each gets 30 pods")
    parser.add_argument("--seconds", type=int, default=60, help="the length of each steady phase")
    parser.add_argument("--descheduler", help="the path of a binary to run on the same cluster")
    parser.add_argument(
        "--no-audit", action="store_true", help="a dump of the largest cluster is too big"
    )
    options = parser.parse_args()
    if options.nodes < 6:
        parser.error("three zones need at least 6 nodes")
    with control_plane() as plane:
        bench = Bench(plane, options.nodes, options.seconds)
        bench.heading()
        if not options.no_audit:
            bench.audit()
        bench.start()
        for phase in (
            bench.decide_all,
            bench.rest,
            bench.churn,
            bench.react,
            bench.zone_returns,
            bench.large_workload,
            bench.many_policies,
        ):
            phase()
        bench.stop()
    if options.descheduler:
        with control_plane() as plane:
            Bench(plane, options.nodes, options.seconds)
            whole, deciding, peak = run_descheduler(plane, options.descheduler)
            report(
                "descheduler: start to the end of one pass",
                f"{whole:.1f} s ({deciding:.1f} s in the pass)",
            )
            report("descheduler: peak RSS", f"{peak:.0f} MB")


if __name__ == "__main__":
    main()
