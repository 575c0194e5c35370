"""A world with one failing node, n1, in which failover's steps are carried out in memory."""

from collections import deque
from dataclasses import dataclass, field
from datetime import timedelta

from msgspec.structs import replace

from respread.api import FAILOVER, timestamp
from respread.decisions import CloseLease, EditPod, ForceDelete, SetTaint
from respread.failover import steps
from respread.failover.devices import LevelFacts, Power, Trouble, Trust
from respread.failover.events import Answer, Ask, LastCheck, Refusal, Switch
from respread.failover.outage import Facts
from respread.failover.storms import storm_free_since
from respread.state import Lease, kinds
from respread.watchdog.proof import closing
from tests.support.snapshot_builder import YESTERDAY, World, owned_by, ready

OURS = {"key": "node.kubernetes.io/out-of-service", "value": "respread", "effect": "NoExecute"}
GRACE = timedelta(seconds=50)
MARK_REFUSED = "a webhook refuses only the mark"
SLOW = "the request has had no answer for a second"


@dataclass
class Device:
    """One level of n1's fence."""

    name: str = "Redfish"
    cuts_power: bool = True
    """If not, it is a hypervisor, which calls a suspended machine off."""
    trust: Trust = field(default_factory=lambda: Trust(said_on=True))
    says: Power | Trouble | None = None
    """In place of the truth."""
    refuses: Trouble | None = None
    obeys: bool = True
    lag: int = 0
    """Seconds until a command takes effect."""
    commands: list = field(default_factory=list)
    pending: deque = field(default_factory=deque)

    @property
    def facts(self):
        return LevelFacts(self.name, f"at {self.name}", self.cuts_power, True, self.trust)


class OutageWorld(World):
    def __init__(self, vm=True):
        super().__init__(nodes=4)
        self.powered = self.connected = self.healthy = True
        self.suspended = self.cordoned = False
        self.boots, self.taints, self.labels, self.provider = 1, [], {}, "hcloud"
        self.devices, self.obstacles, self.deleted = [Device()], {}, []
        self.watchdogs = {}
        self.devices_answer = False
        """Until they do, a fence stays where it is."""
        self._ready, self._since = "True", YESTERDAY
        self.show_life()
        self.failover()
        self.storm_free = storm_free_since(self.snapshot, {}, YESTERDAY)
        self.seeing_since, self.news, self.call, self.writes = YESTERDAY, None, None, []
        if vm:
            self.vm("vm")

    def failover(self, name="main", mode="Enforce", policy=None, **failover):
        return self.policy(name, mode=mode, failover=failover, **(policy or {}))

    def vm(self, name, strategy="Always", owner="VirtualMachine", **pod_spec):
        vm = (
            self.put(kinds.VM, name, spec={"runStrategy": strategy})
            if owner == "VirtualMachine"
            else None
        )
        vmi = self.put(kinds.VMI, name, owned_by(owner, vm or self.dead_node) if owner else {})
        metadata = owned_by("VirtualMachineInstance", vmi, "kubevirt.io/v1")
        labels = {"kubevirt.io": "virt-launcher", "app": name}
        return self.pod(f"launcher-{name}", "n1", metadata | {"labels": labels}, **pod_spec)

    @property
    def dead_node(self):
        return self.snapshot.nodes.named("n1")

    @property
    def open_record(self):
        return next((record for record in self.snapshot.failovers if record.is_open), None)

    @property
    def is_tainted(self):
        return OURS in self.taints

    @property
    def marked(self):
        return sorted(pod.name for pod in self.snapshot.marked_on["n1"])

    @property
    def pods_left(self):
        return sorted(pod.name for pod in self.snapshot.pods_on["n1"])

    # The machine, its kubelet and the node controller.

    def set_machine(self, **changes):
        self.boots += changes.get("powered", False) and not self.powered
        vars(self).update(changes)
        if self.reports:
            self.show_life()

    @property
    def reports(self):
        return self.powered and self.connected and not self.suspended

    def show_life(self, lease_only=False):
        self._renewed = self.now
        if not lease_only:
            self._reported = self.now, f"boot-{self.boots}"
            self._set_ready(str(self.healthy))

    def wait(self, seconds):
        end = self.now + timedelta(seconds=seconds)
        if self.reports:
            self.now = end
            self.show_life()
        elif self._renewed + GRACE <= end and self._ready != "Unknown":
            self.now = max(self.now, self._renewed + GRACE)
            self._set_ready("Unknown")
        self.now = end
        self._land_commands()

    def go_down(self, seconds=200):
        self.set_machine(powered=False)
        self.wait(seconds)
        self.settle()

    def cut_off(self, seconds=200):
        self.set_machine(connected=False)
        self.wait(seconds)
        self.settle()

    def set_labels(self, labels):
        self.labels = labels
        self._write_node()

    def set_taints(self, taints):
        self.taints = taints
        self._write_node()

    def _set_ready(self, status):
        if status != self._ready:
            self._ready, self._since = status, self.now
        self._write_node()

    def _write_node(self, first_sight=False):
        earlier, (heartbeat, boot_id) = self.dead_node, self._reported
        status = ready(self._ready, self._since, lastHeartbeatTime=timestamp(heartbeat))
        metadata = {
            "namespace": "",
            "labels": self.labels,
            "managedFields": [{"time": timestamp(self.now)}],
        }
        status["nodeInfo"] = {"bootID": boot_id}
        node = self.put(
            kinds.NODE,
            "n1",
            metadata,
            spec={
                "taints": self.taints,
                "unschedulable": self.cordoned,
                "providerID": f"{self.provider}://1",
            },
            status=status,
        )
        if earlier and not first_sight:
            self.snapshot.put(node.following(earlier, self.now, gap=False))

    # The administrator and the operator.

    def confirm(self):
        record = self.open_record
        dated = {"confirmed_at": self.now, "confirmer_wrote_more": False}
        self.change(record, spec=record.spec.replace(confirmed_off=True), **dated)

    def end_fence(self, failure=None):
        """Lets the device answer until the attempt has ended, and takes no step beyond that."""
        self.devices_answer, self.devices[0].says = True, failure and Trouble(failure, False)
        self.step_until(lambda: not self.open_record.status.is_fencing)
        self.devices_answer, self.devices[0].says = False, None

    def restart_operator(self):
        self.seeing_since, self.storm_free = self.now, {}
        self.change_leader()
        if self.dead_node:
            self._write_node(first_sight=True)

    def change_leader(self):
        """To a standby, which has watched all along."""
        self.news, self.call, self.writes = None, None, []

    def step_until(self, has_come):
        for _ in range(50):
            if has_come():
                return
            self.step()
        raise AssertionError(f"it does not come to that: {self.open_record}")

    def settle(self):
        """Returns the last steps, which change nothing."""
        for _ in range(100):
            if not self.step():
                return self.found
        raise AssertionError(f"the steps do not end: {self.found}")

    def work(self, seconds):
        """Time passes second by second, and the devices answer."""
        self.devices_answer = True
        for _ in range(seconds):
            self.settle()
            self.wait(1)
        self.settle()

    def step(self):
        """One step of the controller. Returns whether there may be another at once."""
        self.storm_free = storm_free_since(self.snapshot, self.storm_free, self.now)
        if self.writes:
            self._write(self.writes.pop(0))
            return True
        if isinstance(self.call, Switch):
            self.call, self.news = None, self.switch(self.call)
            return True
        if self.news:
            return self._hear()
        self.found = found = steps.next_steps(self.snapshot, "n1", self.facts, self.now)
        for step in filter(None, (found.first, *found.expired)):
            self.store(step)
        self.writes = [each for each in found.writes or () if not self.is_refused(each)]
        if found.first or self.writes or found.expired:
            return True
        if found.device and self.devices_answer:
            self.news = self.ask(found.device)
            return self._hear()
        return False

    def is_refused(self, write):
        obstacle = self.obstacles.get(write.subject.uid)
        return obstacle and (isinstance(write, EditPod) or obstacle != MARK_REFUSED)

    @property
    def facts(self):
        if not self.dead_node:
            return None
        lease = Lease(uid="", name="n1", holder="n1", renewed=self._renewed)
        view = self.storm_free, self.seeing_since, self.obstacles, self.watchdogs
        stuck = {uid for uid, why in self.obstacles.items() if why not in (MARK_REFUSED, SLOW)}
        return Facts(self.snapshot, self.dead_node, lease, *view, stuck_deletes=stuck)

    def ask(self, ask: Ask):
        left = ask.choose([device.facts for device in self.devices])
        if isinstance(left, Trouble):
            return Answer(ask, self.now, left)
        report = self.report_of(self._device(left[0]))
        return Answer(ask, self.now, report, left[0], is_last=len(left) == 1)

    def report_of(self, device):
        looks_off = not self.powered or (self.suspended and not device.cuts_power)
        return device.says or (Power.OFF if looks_off else Power.ON)

    def switch(self, switch: Switch):
        device = self._device(switch.level)
        device.commands.append(switch.power)
        if device.obeys and not device.refuses:
            device.pending.append((self.now + timedelta(seconds=device.lag), switch.power))
        self._land_commands()
        return device.refuses and Refusal(switch, device.refuses)

    def set_power(self, power):
        if power is Power.OFF:
            self.set_machine(powered=False, suspended=False)
        elif not self.powered:
            self.set_machine(powered=True)

    def store(self, step):
        match step:
            case steps.CreateRecord(spec):
                metadata = {"namespace": "", "creationTimestamp": timestamp(self.now)}
                self.put(FAILOVER, f"n1-{spec.since}", metadata, spec=spec.to_json())
            case steps.UpdateStatus(record, status):
                self.change(record, status=type(status).model_validate(status.to_json()))
            case steps.Retract(record):
                spec = record.spec.replace(confirmed_off=False)
                self.change(record, spec=spec, confirmed_at=None)
            case steps.DeleteRecord(record):
                self.snapshot.remove(record)

    def release(self, write):
        if isinstance(write, ForceDelete):
            self.deleted.append(write.subject.name)
            self.snapshot.remove(write.subject)
        else:
            self.set_taints([*self.taints, OURS])

    def _hear(self):
        news, self.news = self.news, None
        found = steps.steps_after(news, self.facts, self.now) if self.facts else steps.Steps()
        if found.first:
            self.store(found.first)
        if isinstance(found.device, LastCheck):
            self.news = found.device
        else:
            self.call = found.device
        return bool(found.first or found.device)

    def _write(self, write):
        if isinstance(write, EditPod):
            if pod := self.snapshot.pods.get(write.subject.uid):
                labels = {**pod.labels, **write.metadata["labels"]}
                self.change(pod, labels={key: v for key, v in labels.items() if v is not None})
            return
        match self.facts and steps.still_due(write, self.facts, self.now):
            case SetTaint(present=False):
                self.set_taints([taint for taint in self.taints if taint != OURS])
            case SetTaint() | ForceDelete() as due:
                self.release(due)
            case CloseLease(lease=lease):
                closed = replace(lease, orders=closing(lease))
                self.watchdogs["n1"] = self.watchdogs["n1"]._replace(lease=closed)

    def _device(self, level):
        return next(device for device in self.devices if device.name == level.name)

    def _land_commands(self):
        for device in self.devices:
            while device.pending and device.pending[0][0] <= self.now:
                self.set_power(device.pending.popleft()[1])


def fencing(release="WhenFenced", **options):
    world = OutageWorld()
    world.failover(release=release, fencing={"redfish": {}} | options)
    return world


def status(world):
    world.settle()
    return world.open_record.status


def cordon(world):
    world.cordoned = True
    world.set_taints(
        [
            {
                "key": "node.kubernetes.io/unschedulable",
                "effect": "NoSchedule",
                "timeAdded": timestamp(world.now),
            }
        ]
    )
