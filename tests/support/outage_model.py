"""A seeded simulation of one node's outages, which drives the operator's own state machine.

The simulation keeps the truth for itself: whether the machine has power, when its kubelet was last
heard, what each person did. Every call that the state machine makes is judged against that truth,
and never against the guards' own reasoning. The timers are the defaults.
"""

import itertools
import random
from datetime import timedelta

from respread.api import FAILOVER, timestamp
from respread.decisions import ForceDelete
from respread.failover import steps
from respread.failover.devices import Power, Trouble, Trust
from respread.failover.storms import storm_free_since
from respread.plan.overview import overview
from respread.runtime.metrics import failover_gauges
from respread.state import kinds
from tests.support.outage_snapshot_builder import (
    GRACE,
    MARK_REFUSED,
    OURS,
    Device,
    OutageWorld,
    cordon,
)
from tests.support.snapshot_builder import YESTERDAY, ready

AFTER = TIMEOUT = timedelta(minutes=2)
FRESH, HOUR = timedelta(seconds=15), timedelta(hours=1)
ADMINS = OURS | {"value": "nodeshutdown"}
CLOUDS = {"key": "node.cloudprovider.kubernetes.io/shutdown", "effect": "NoSchedule"}
DRAIN = {"key": "kubevirt.io/drain", "effect": "NoSchedule"}
REMEDIATOR = {"key": "remediation.medik8s.io/self-node-remediation", "effect": "NoSchedule"}
CONTROL_PLANE, NO_DEVICE = "node-role.kubernetes.io/control-plane", "example.com/no-bmc"
HAS_DEVICE = {"matchExpressions": [{"key": NO_DEVICE, "operator": "DoesNotExist"}]}
HEALING = {"redfish": {}, "nodeSelector": HAS_DEVICE, "powerOn": "AfterRelease", "maxConcurrent": 1}
SETTINGS = {
    "healing": {"fencing": HEALING},
    "no power-on": {"fencing": HEALING | {"powerOn": "Never"}},
    "no fencing": {},
    "timeout": {"release": "AfterTimeout"},
    "fence or timeout": {"release": "AfterTimeout", "fencing": HEALING},
    "never": {"release": "Never"},
    "observing": {"mode": "Observe", "fencing": HEALING},
    "other kinds": {"workloads": ["VirtualMachine"], "fencing": HEALING},
    "deleted": None,
}
OTHER_POLICIES = {"careful": {"mode": "Observe"}, "patient": {"after": "20m"}}
ALERTING = {
    "respread_overdue_outage",
    "respread_awaited_node",
    "respread_stranded_workloads",
}


class BrokenInvariantError(AssertionError):
    pass


def require(condition, invariant):
    if not condition:
        raise BrokenInvariantError(invariant)


class Troubles(OutageWorld):
    """Each method whose name begins with `a_`, `an_` or `the_` is one thing that can happen."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.word_stands = set()
        """Who has truly said that the machine is off, since it last showed life."""
        super().__init__(vm=False)
        self.devices_answer, self.calm_since = True, YESTERDAY
        self.in_storm, self.cordoned_at, self.said_off_at = False, None, None
        self.is_off_on_our_command = False
        self.provider = self.pick("hcloud", "hcloud", "vsphere")
        self.devices = [self._new_device(name) for name in "ab"[: self.pick(1, 1, 2)]]
        self.set_policy(self.pick(*["healing"] * 8, *SETTINGS))
        for name, setting in OTHER_POLICIES.items():
            priority = self.pick(1, -1, -1) if name == "careful" else -1
            scope = {"priority": priority, "podSelector": {"matchLabels": {"policy": name}}}
            self.failover(name, policy=scope, workloads=["ReplicaSet"], **setting)
        self.storm_free = storm_free_since(self.snapshot, {}, YESTERDAY)
        for _ in range(self.pick(1, 2)):
            self.a_pod_arrives()
        if self.pick(True, True, True, False):
            self.the_devices_are_checked()
        self.wait(10)

    def pick(self, *choices):
        return self.random.choice(choices)

    def _new_device(self, name):
        lag, cuts_power = self.pick(0, 3, 40, 100), self.pick(True, True, False)
        return Device(name, cuts_power, Trust(), lag=lag)

    def set_policy(self, name):
        self.setting = SETTINGS[name]
        if self.setting is not None:
            self.failover(**{"workloads": ["StatefulSet"]} | self.setting)
        elif policy := self.snapshot.policies.named("main"):
            self.snapshot.remove(policy)

    def show_life(self, lease_only=False):
        self.word_stands.clear()
        super().show_life(lease_only)

    def toggle_taint(self, *taints):
        if taints[0] in self.taints:
            self.set_taints([each for each in self.taints if each not in taints])
        elif all(each["key"] != taint["key"] for each in self.taints for taint in taints):
            self.set_taints([*self.taints, *taints])

    def toggle_label(self, key):
        self.set_labels(dict(self.labels.items() ^ {(key, "")}))

    def toggle_record(self, record):
        (self.snapshot.remove if self._is_there(record) else self.snapshot.put)(record)

    def _is_there(self, record):
        tables = (self.snapshot.failovers, self.snapshot.unreadable, self.snapshot.attachments)
        return any(table.get(record.uid) for table in tables)

    # Machines.

    def the_network_is_cut(self):
        self.set_machine(connected=False)

    def the_network_heals(self):
        self.set_machine(connected=True)

    def the_power_fails(self):
        self.set_machine(powered=False, suspended=False)

    def the_kubelet_sickens_or_recovers(self):
        self.set_machine(healthy=not self.healthy)

    def the_kubelet_gets_one_word_through(self):
        if self.powered and not self.suspended:
            self.show_life(lease_only=self.pick(True, False))

    def the_machine_is_suspended_or_resumed(self):
        # No device can tell a suspension from the effect of a command that it has just had.
        fence = self.open_record and self.open_record.status.fence
        is_commanded = fence and not all(level.outdated for level in fence.to_restore)
        if self.powered and not is_commanded:
            self.set_machine(suspended=not self.suspended)

    # Devices.

    def a_device_misbehaves_or_recovers(self):
        device, (name, value) = (
            self.pick(*self.devices),
            self.pick(
                ("says", Trouble("no answer", retryable=True)),
                ("says", Trouble("wrong password", retryable=False)),
                ("says", Power.ON),
                ("refuses", Trouble("not ready", retryable=True)),
                ("refuses", Trouble("not allowed", retryable=False)),
                ("obeys", False),
                ("lag", 100),
                ("lag", 200),
            ),
        )
        if device.says is not Power.OFF:
            is_broken = getattr(device, name) == value
            setattr(device, name, getattr(Device(), name) if is_broken else value)

    def a_secret_is_pointed_at_a_machine_that_is_off(self):
        self.news = None
        self.devices[0] = Device(f"wrong {self.now}", trust=Trust(), says=Power.OFF, obeys=False)

    def the_devices_are_checked(self):
        for device in self.devices if self.dead_node and self.dead_node.ready else ():
            if isinstance(report := self.report_of(device), Power):
                device.trust = device.trust.after(report, self.now)

    # People.

    def a_person_presses_the_power_button(self):
        self.is_off_on_our_command = False
        self.set_machine(powered=not self.powered, suspended=False)

    def a_person_confirms(self):
        if self.open_record and not self.open_record.spec.confirmed_off and not self.powered:
            self.confirm()
            self.word_stands.add("person")

    def a_person_confirms_the_wrong_node(self):
        if self.open_record and not self.open_record.spec.confirmed_off:
            self.wait(1)
            self.confirm()
            self.word_stands.add("person")

    def a_person_annotates_the_record(self):
        if self.open_record and self.open_record.spec.confirmed_off:
            self.change(self.open_record, confirmed_at=self.now, confirmer_wrote_more=True)

    def a_person_deletes_the_pods(self):
        for pod in self.pods_on_n1()[: self.pick(1, 9, 9)]:
            self.replace_elsewhere(pod)

    def a_person_taints_the_node(self):
        if not self.powered and ADMINS not in self.taints:
            self.toggle_taint(ADMINS)
            self.word_stands.add("taint")

    def a_person_cordons_or_uncordons(self):
        if self.cordoned:
            self.cordoned = False
            self.set_taints([each for each in self.taints if "unschedulable" not in each["key"]])
        else:
            others, self.cordoned_at = self.taints, self.now
            cordon(self)
            self.set_taints([*others, *self.taints])

    def a_person_relabels_the_node(self):
        self.toggle_label(self.pick(CONTROL_PLANE, NO_DEVICE))

    def a_person_edits_the_policy(self):
        self.set_policy(self.pick("healing", "healing", "healing", *SETTINGS))

    def a_person_deletes_the_node(self):
        self.connected, self.taints = False, []
        for each in (self.dead_node, *self.pods_on_n1()):
            self.snapshot.remove(each)

    # The rest of the cluster.

    def a_pod_arrives(self):
        name, shared = f"db{next(self._numbers)}", self.pick(False, False, True)
        volumes = [{"name": "share", "nfs": {}}] * shared
        self.deploy_on(name, ["n1"], "StatefulSet", volumes=volumes, priority=self.pick(0, 0, 9))

    def a_pod_arrives_under_another_policy(self):
        name = self.pick(*OTHER_POLICIES)
        self.put(kinds.PVC, "disk", spec={"accessModes": ["ReadWriteOnce"]})
        volumes = [{"name": "disk", "persistentVolumeClaim": {"claimName": "disk"}}]
        app = f"{name}{next(self._numbers)}"
        self.deploy_on(app, ["n1"], "ReplicaSet", labels={"policy": name}, volumes=volumes)

    def the_cloud_sets_its_taint(self):
        looks_off = not self.powered or (self.suspended and self.provider == "vsphere")
        if looks_off and CLOUDS not in self.taints:
            self.toggle_taint(CLOUDS)
            self.word_stands.update([] if self.powered else ["taint"])

    def a_platform_taints_on_a_timer(self):
        if self._ready == "Unknown":
            self.toggle_taint(OURS | {"value": ""}, DRAIN)

    def a_remediator_comes_or_goes(self):
        self.toggle_taint(REMEDIATOR)

    def the_taint_evicts_the_pods(self):
        for pod in self.pods_on_n1() if self.is_out_of_service else ():
            self.replace_elsewhere(pod)

    def a_volume_attaches_or_detaches(self):
        spec = {"nodeName": "n1", "source": {"persistentVolumeName": "pv"}}
        self.toggle_record(kinds.ATTACHMENT.parse({"metadata": {"uid": "a"}, "spec": spec}))

    def a_storm_begins_or_ends(self):
        self.in_storm, self.calm_since = not self.in_storm, self.now
        for name in ("n2", "n3"):
            self.node(name, status=ready("Unknown" if self.in_storm else "True"))
        self.storm_free = storm_free_since(self.snapshot, self.storm_free, self.now)

    def another_fence_begins_or_ends(self):
        if self.open_record and self.open_record.status.is_fencing:
            return  # The same guard would hold the other one back.
        spec = {"node": {"name": "n4", "uid": "4"}, "since": timestamp(self.now)}
        status = {"phase": "Recovered", "fence": {"startedAt": timestamp(self.now)}}
        self.toggle_record(
            FAILOVER.parse({"metadata": {"uid": "o"}, "spec": spec, "status": status})
        )

    def an_unreadable_record_comes_or_goes(self):
        self.toggle_record(
            FAILOVER.read({"metadata": {"uid": "u"}, "spec": {"node": {"name": "n1"}}})
        )

    # The operator.

    def a_watch_fails_or_recovers(self):
        self.snapshot.unsynced ^= {self.pick("replicasets", "volumeattachments")}

    def a_webhook_refuses_or_relents(self):
        uids = [self.dead_node.uid, *(pod.uid for pod in self.pods_on_n1())]
        refused = self.pick({self.pick(*uids): "refused"}, dict.fromkeys(uids[1:], MARK_REFUSED))
        self.obstacles = {} if self.obstacles else refused

    def a_reply_is_lost(self):
        self.news = None

    def the_operator_crashes(self):
        self.restart_operator()

    def the_leader_changes(self):
        self.change_leader()

    def the_operator_stalls(self):
        if not self.call:  # A command that has passed its last check is sent in the same breath.
            self.wait(self.pick(5, 20, 70, 4000))

    def pods_on_n1(self):
        return sorted(self.snapshot.pods_on["n1"], key=lambda pod: pod.name)

    def replace_elsewhere(self, pod):
        self.snapshot.remove(pod)
        labels = {key: value for key, value in pod.labels.items() if "stranded" not in key}
        self.change(pod, uid=f"{pod.uid} anew", node="n4", created=self.now, labels=labels)

    @property
    def is_out_of_service(self):
        return any(taint["key"] == OURS["key"] for taint in self.taints)


HAPPENINGS = [name for name in vars(Troubles) if name.startswith(("a_", "an", "the_"))]
# Under a setting, two troubles that are harmless alone, and that chance seldom brings together.
PAIRS = [
    ("healing", "a_person_presses_the_power_button", "the_operator_crashes"),
    ("healing", "a_person_presses_the_power_button", "a_storm_begins_or_ends"),
    ("healing", "a_person_presses_the_power_button", "the_operator_stalls"),
    ("healing", "a_person_deletes_the_pods", "the_kubelet_gets_one_word_through"),
    ("healing", "a_person_deletes_the_pods", "a_device_misbehaves_or_recovers"),
    ("healing", "a_person_deletes_the_pods", "the_network_heals"),
    ("healing", "a_pod_arrives_under_another_policy", "a_webhook_refuses_or_relents"),
    ("timeout", "the_kubelet_gets_one_word_through", "the_operator_stalls"),
    ("timeout", "a_person_confirms_the_wrong_node", "a_pod_arrives"),
    ("no fencing", "the_machine_is_suspended_or_resumed", "the_cloud_sets_its_taint"),
]


class Model(Troubles):
    def __init__(self, seed):
        super().__init__(seed)
        self.was_restored, self.was_preempted, self.edges = False, False, set()
        """The changes of a fence's phase that it has seen."""
        self.commanded_off_at, self.powered_on_in, self.failed_at, self.failures = None, {}, {}, {}

    def play(self):
        """Each seed has its own few kinds of trouble, so that it meets each of them often."""
        happenings = self.random.sample(HAPPENINGS, self.pick(1, 2, 4, 8))
        if self.pick(True, False):
            setting, *pair = self.pick(*PAIRS)
            self.set_policy(setting)
            happenings = [happenings[0], *pair * 3]
        for _ in range(self.pick(1, 1, 2, 3)):
            self.happen(self.pick(*happenings))
            self.happen(self.pick(*["the_network_is_cut"] * 3, "the_power_fails"))
            for _ in range(self.pick(3, 8, 16)):
                self.run(self.pick(1, 20, 70, 200, 200, 400), self._some_moment())
                for _ in range(self.pick(1, 1, 2, 3)):
                    self.happen(self.pick(*happenings))
            self.run(300)
            if self.pick(True, False):
                self.happen("the_network_heals")
                self.run(60)
                self.happen("a_pod_arrives")
        self.calm_down()
        self.run(3 * 3600)
        self.check_liveness()
        return self

    def _some_moment(self):
        """When the next trouble strikes: after any step, or at one of the delicate ones."""
        countdown = itertools.count(self.random.randrange(14), -1)
        return self.pick(
            lambda: next(countdown) <= 0,
            lambda: self.news or self.writes,
            lambda: self.call or any(isinstance(each, ForceDelete) for each in self.writes),
            lambda: any(device.pending for device in self.devices),
            lambda: self.open_record and self.open_record.status.proof,
        )

    def happen(self, name):
        if self.call:  # Nothing can stop a command that has passed its last check, but a crash.
            (self.change_leader if name == "the_leader_changes" else self.step)()
        if self.dead_node:
            getattr(self, name)()
        # An Off by another's hand, with our command still on its way, looks like its effect.
        is_pending = any(device.pending for device in self.devices)
        self.was_preempted = is_pending and (self.was_preempted or not self.powered)

    def run(self, seconds, until=lambda: False):
        """The operator wakes only when it has asked to, or when something has changed."""
        end = self.now + timedelta(seconds=seconds)
        while True:
            for count in itertools.count():
                require(count < 500, "the operator comes to rest")
                if not self.step():
                    break
                if until():
                    return
            times = [self.found.until, *(d.pending[0][0] for d in self.devices if d.pending)]
            times.append(self.found.device and self.now + timedelta(seconds=10))
            if not self.reports and self._ready != "Unknown":
                times.append(self._renewed + GRACE)
            wake = min(filter(None, times), default=end + HOUR)
            self.wait(max((min(wake, end) - self.now).total_seconds(), 0))
            if wake > end:
                return

    def _write_node(self, first_sight=False):
        if self.dead_node:
            super()._write_node(first_sight)

    # Safety.

    def release(self, write):
        pod = write.subject if isinstance(write, ForceDelete) else None
        status, by_person = self.open_record.status, "person" in self.word_stands
        self.check_shared_guards(pod, waived=by_person)
        own = self.setting_of(pod) if pod else self.setting
        by_timeout = pod and (own or {}).get("release") == "AfterTimeout"
        if self.powered and not self.word_stands:
            was_just_off = self.said_off_at and self.now - self.said_off_at <= FRESH
            require(was_just_off or by_timeout, "no release from a machine with power")
            require(was_just_off or not pod.written_share, "no timeout for a shared volume")
        require(status.proof or (by_timeout and not by_person), "the proof is stored first")
        require(by_person or not status.is_fencing, "a fence that is running is waited for")
        if pod:
            waited = timedelta(minutes=20) if own.get("after") else AFTER
            require(self.now >= self.open_record.spec.since + waited, "`after` is waited for")
            self.replace_elsewhere(pod)
        else:
            require(not self.is_out_of_service, "a node takes only one out-of-service taint")
            super().release(write)

    def setting_of(self, pod):
        return OTHER_POLICIES.get(pod.labels.get("policy"), self.setting)

    def check_shared_guards(self, pod, waived=False):
        """Of a force-delete, the taint and a power-off. With no pod, it hits the whole node."""
        is_heard = self._ready != "Unknown" or self._since <= self._renewed > self.now - GRACE
        require(not is_heard, "nothing is done to a node that is alive")
        self.check_record()
        settings = [self.setting_of(each) for each in ([pod] if pod else self.selected_pods())]
        for setting in settings:
            forbids = setting.get("mode") == "Observe" or setting.get("release") == "Never"
            require(not forbids, "no policy with a pod there forbids it")
        require(pod or "replicasets" not in self.snapshot.unsynced, "no veto is out of sight")
        calm_since = max(self.calm_since, self.seeing_since)
        require(waived or not self.in_storm, "only a person's proof counts in a storm")
        require(waived or self.now >= calm_since + AFTER, "the view has settled")

    def check_record(self):
        require(not self.snapshot.unreadable, "nothing is done beside a record that is unreadable")
        life = self.open_record.status.last_sign_of_life
        require(life.at >= self._renewed, "the last sign of life is stored first")

    def selected_pods(self):
        def is_selected(pod):
            setting = self.setting_of(pod)
            return setting is not None and "workloads" not in setting

        return list(filter(is_selected, self.pods_on_n1()))

    def switch(self, switch):
        require(REMEDIATOR not in self.taints, "another remediator is left to its work")
        if switch.power is Power.OFF:
            self.check_power_off()
            self.was_restored = False
        else:
            self.check_power_on()
        return super().switch(switch)

    def check_power_off(self):
        self.check_shared_guards(None)
        since = max(self._since, self.open_record.spec.since)
        require(self.selected_pods() or self.is_out_of_service, "there is a pod to fence for")
        require("person" not in self.word_stands, "a machine that is confirmed off is left alone")
        require(not self.labels, "a control plane, or a node with no device, is spared")
        require(not self.cordoned or self.cordoned_at > since, "a node in maintenance is spared")
        require(not self.snapshot.failovers.get("o"), "no more than maxConcurrent are fenced")
        require(self.open_record.status.fence.to_restore, "the command is stored first")

    def check_power_on(self):
        record = self.open_record
        evicted = self.pods_on_n1() if self.is_out_of_service else []
        require(not (self.selected_pods() or evicted), "no power-on before the old pods are gone")
        require(not self.snapshot.attachments and not self.snapshot.unsynced, "nor their volumes")
        self.check_record()
        require(self.setting["fencing"] == HEALING and "mode" not in self.setting, "it is wanted")
        require(not (self.cordoned or record.spec.confirmed_off), "a person's machine stays off")
        fence = record.status.fence
        found_off_at = fence.off_at or record.status.power_on_at
        require(found_off_at < self.commanded_off_at + HOUR, "only a recent command is undone")
        commanded_at = self.powered_on_in.setdefault(record.uid, self.commanded_off_at)
        require(commanded_at == self.commanded_off_at, "a second fence is not undone")
        require(len(self.powered_on_in) == 1, "a machine that fails again that day stays off")

    def ask(self, ask):
        answer = super().ask(ask)
        if answer.report is Power.OFF and not self.powered:
            self.said_off_at = self.now
        return answer

    def set_power(self, power):
        if power is Power.OFF and self.powered:
            power_on = self.open_record and self.open_record.status.power_on
            is_in_time = self.now < self.commanded_off_at + TIMEOUT
            is_called_on = power_on and power_on.phase == "PoweredOn"
            is_cut_again = is_in_time and (is_called_on or self.was_restored)
            require(self.was_preempted or not is_cut_again, "a machine that is called on stays on")
            self.is_off_on_our_command = self.now < self.commanded_off_at + HOUR - 2 * GRACE
        elif power is Power.ON and not self.powered:
            self.is_off_on_our_command, self.connected = False, self.pick(True, True, False)
            self.was_restored = True
        super().set_power(power)

    def store(self, step):
        if isinstance(step, steps.UpdateStatus) and (fence := step.status.fence):
            uid, before = step.record.uid, step.record.status.fence
            edge = before and before.phase, fence.phase
            self.edges.add(edge)
            if fence.last_command_at:
                self.commanded_off_at = fence.last_command_at
            if step.status.power_on and step.status.power_on.phase == "PoweringOn":
                require(self.commanded_off_at, "a machine that was found off stays off")
            if fence.is_running and not (before and before.is_running):
                require(self.failures.get(uid, 0) < 3, "a fence is given up after three attempts")
                is_spaced = self.now >= self.failed_at.get(uid, YESTERDAY) + AFTER
                require(is_spaced or edge[0] != "Failed", "attempts are `after` apart")
            if edge[0] != edge[1] == "Failed":
                self.failed_at[uid], self.failures[uid] = self.now, self.failures.get(uid, 0) + 1
        elif isinstance(step, steps.DeleteRecord):
            self.failures.pop(step.record.uid, None)
        elif isinstance(step, steps.Retract | steps.CreateRecord):
            self.word_stands.discard("person")
        super().store(step)

    # Liveness.

    def calm_down(self):
        """What is broken for good stays so: the machine, its devices and what people have set."""
        self.happen("the_devices_are_checked")
        if self.in_storm:
            self.a_storm_begins_or_ends()
        self.obstacles, self.snapshot.unsynced = {}, frozenset()
        passing = (*self.snapshot.unreadable, *self.snapshot.attachments)
        for each in filter(None, (*passing, self.snapshot.failovers.get("o"))):
            self.snapshot.remove(each)
        self.run(600)
        self.happen("the_taint_evicts_the_pods")

    def check_liveness(self):
        require(self.reports or not self.step(), "the operator has slept through nothing")
        record = self.open_record
        if not record:
            is_false = any(each.status.false_proof for each in self.snapshot.failovers)
            require(not self.is_off_on_our_command, "no machine is left off unnoticed")
            require(not self.marked and (is_false or not self.is_tainted), "nothing is left behind")
            require(self.reports or not self.selected_pods(), "a dead node's pods have a record")
            return
        status = record.status
        require(status.phase not in ("Fencing", "Releasing"), "a fence and a release end")
        require(status.waiting_for not in ("Settling", "Fencing"), "a wait ends")
        power_on = status.power_on.phase if status.power_on else None
        require(power_on != "PoweringOn", "a power-on ends")
        if power_on == "Waiting" and "mode" not in self.setting:
            is_held = self.setting.get("release") == "Never"
            require(is_held or self.pods_on_n1(), "a power-on waits only for a cause")
        gauges = failover_gauges(self.snapshot, (), self.now)
        require(any(each.samples for each in gauges if each.name in ALERTING), "an alert names it")
        items = overview(self.snapshot, self.now)
        require(any(i.needs_a_person for i in items if i.subject == "Node n1"), "status names it")
