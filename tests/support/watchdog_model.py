"""Runs the watchdog's rules on simulated machines, networks and clocks.

The judge is the simulation's own truth: which boot of each machine is running, and when it was
reset. The agent's and the operator's loops are written out here, since crashes come between their
steps. Every decision in them is the product's.
"""

import heapq
import itertools
import random

from msgspec.structs import replace

from respread.watchdog import proof, protocol
from respread.watchdog.datagrams import Ask, Promise, signed
from respread.watchdog.lease import AgentLease, Device, Report, Terms
from respread.watchdog.protocol import Memory, State, Step

API, OPERATOR = "api", "operator"
SLOWEST, FASTEST = 0.977, 1.023
FAILED = object()


class BrokenInvariantError(AssertionError):
    pass


def require(condition, message):
    if not condition:
        raise BrokenInvariantError(message)


class World:
    """The time, the network and the API server."""

    def __init__(self, seed, size=None, hold=None):
        self.random = pick = random.Random(seed)
        self.now, self._queue, self._serial = 0.0, [], itertools.count(1)
        self.hold, self.timeout = hold or pick.choice([15, 15, 25]), pick.choice([6, 8])
        self.down = set()
        """The links that lose everything, as (from, to)."""
        self.loss = self.duplicates = self.slow_calls = self.crashes = self.snipes = 0
        self.leases, self.overheard, self.slow_answers = {}, [], {}
        names = [f"n{number + 1}" for number in range(size or pick.choice([3, 3, 4, 5]))]
        self.machines = {name: Machine(self, name) for name in names}
        self.operator = Operator(self)
        self.resets, self.proofs = {}, {}
        """By node, when its watchdog last reset it, and when that was first proven."""

    @property
    def wait(self):
        """The proof's wait, as the docs give it."""
        return (self.hold + 3 * self.timeout) * 1.05 + 2

    def run(self, seconds):
        end = self.now + seconds
        while self._queue and self._queue[0][0] <= end:
            self.now, _, action, arguments = heapq.heappop(self._queue)
            action(*arguments)
        self.now = end

    def after(self, seconds, action, *arguments):
        heapq.heappush(self._queue, (self.now + seconds, next(self._serial), action, arguments))

    def happens(self, chance):
        return chance > 0 and self.random.random() < chance

    def token(self):
        return f"t{next(self._serial)}"

    def isolate(self, *names, among=None):
        others = {API, *self.machines} if among is None else set(among)
        for inside, outside in itertools.product(names, others - set(names)):
            self.down |= {(inside, outside), (outside, inside)}

    def send(self, sender, receiver, datagram):
        if (sender, receiver) not in self.down and not self.happens(self.loss):
            deliver = self.machines[receiver].receive
            self.after(0.01, deliver, sender, datagram)
            if self.happens(self.duplicates):
                self.after(self.random.uniform(0, 60), deliver, sender, datagram)

    def call(self, caller, request, resume):
        """A request can be lost, land long after its caller has given up, or lose its answer."""
        there, back = (
            self.random.uniform(0, self.hold) if self.happens(self.slow_calls) else 0.02
            for _ in range(2)
        )
        back = self.slow_answers.get(caller, back)
        gives_up = there > 5 and self.happens(0.5)

        def arrive():
            answer = request()
            if not gives_up:
                self.after(back, resume, FAILED if (API, caller) in self.down else answer)

        if (caller, API) in self.down:
            return self.after(2, resume, FAILED)
        if gives_up:
            self.after(5, resume, FAILED)
        return self.after(there, arrive)

    def write(self, name, lease, content):
        stored = self.leases.get(name)
        if not lease or not stored:
            if lease or stored:
                return FAILED
            stored = AgentLease(name, self.token(), "")
        elif lease.patch(content)["metadata"].get("resourceVersion") not in (None, stored.version):
            return FAILED
        part = "report" if isinstance(content, Report) else "orders"
        self.leases[name] = replace(stored, version=self.token(), **{part: content})
        return self.leases[name]


class Process:
    """Runs loops, which yield the seconds to sleep or a request to make."""

    def __init__(self, world, name):
        self.world, self.name, self.pid, self.frozen_until = world, name, None, 0
        self.rate = world.random.choice([SLOWEST, FASTEST])
        self.zero = -world.random.uniform(0, 1e4)

    @property
    def clock(self):
        return (self.world.now - self.zero) * self.rate

    def start(self, *loops):
        self.pid, self.frozen_until = self.world.token(), 0
        for loop in loops:
            self.world.after(0, self._resume, self.pid, loop, None)

    def _resume(self, pid, loop, answer):
        world = self.world
        if pid != self.pid:
            return
        if world.now < self.frozen_until:
            world.after(self.frozen_until - world.now + 1e-6, self._resume, pid, loop, answer)
        elif callable(wanted := loop.send(answer)):
            world.call(self.name, wanted, lambda answer: self._resume(pid, loop, answer))
        else:
            world.after(wanted, self._resume, pid, loop, None)


class Machine(Process):
    def __init__(self, world, name):
        super().__init__(world, name)
        self.boot_id = self.saved = self.state = self.resets_at = None
        self.is_dud = self.stalls = self.is_uninstalled = False
        self.boot()

    # The hardware.

    def boot(self):
        self.boot_id, self.saved = self.world.token(), None
        if self.world.now:
            self.zero = self.world.now
        self._start_pod(self.boot_id)

    def lose_power(self):
        self.boot_id = self.pid = self.resets_at = None

    def reboot(self):
        if self.boot_id:
            self.lose_power()
            self.world.after(self.world.random.uniform(1, 20), self.boot)

    def feed(self):
        self.resets_at = self.world.now + self.world.timeout / self.rate
        self.world.after(self.resets_at - self.world.now, self._time_out, self.resets_at)

    def _time_out(self, at):
        if self.resets_at == at and not self.is_dud:
            self._reset()

    def _reset(self):
        self.world.resets[self.name] = self.world.now
        self.reboot()

    # The kubelet.

    def _start_pod(self, boot_id):
        if boot_id != self.boot_id or self.is_uninstalled:
            return
        if (self.name, API) in self.world.down:
            self.world.after(1, self._start_pod, boot_id)
        else:
            self.saved = None
            self._start_agent(boot_id)

    def _start_agent(self, boot_id):
        if boot_id == self.boot_id:
            self.start(self._main_loop(), self._write_loop())
            self.state = State(self.saved or Memory(boot_id), self.name, self.pid, self.clock)
            self.fed_at, self.has_file = self.clock, False

    def crash(self):
        if self.pid:
            self.pid = None
            if self.has_file:
                self.feed()  # As Linux does when the file is closed.
            self.world.after(1, self._start_agent, self.boot_id)

    def stop_pod(self):
        if self.pid and not self.state.stopping:
            self.state = protocol.on_signal(self.state, self.clock)

    # The agent.

    def receive(self, sender, datagram):
        if self.pid and self.world.now >= self.frozen_until:
            self.state, answer = protocol.on_datagram(self.state, datagram, self.clock)
            if answer:
                self.world.overheard.append((self.name, sender, answer))
                self.world.send(self.name, sender, answer)

    def _main_loop(self):
        for tick in itertools.count():
            if protocol.may_exit(self.state, self.clock):
                self.pid = None
                self.world.after(3, self._start_pod, self.boot_id)
            elif protocol.may_feed(self.state, self.clock):
                yield from self._feed()
            elif protocol.has_outlived_its_device(self.state, self.fed_at, self.clock):
                self._reset()
            if self.pid and tick % protocol.ASK_EVERY == 0:
                for address, datagram in protocol.asks(self.state, self.clock):
                    self.world.send(self.name, address, datagram)
            yield 1

    def _feed(self):
        """At its worst, the last feed comes as late as it can, and so does a kill after it."""
        is_last = (
            self.stalls and self.resets_at and not protocol.may_feed(self.state, self.clock + 1.1)
        )
        if is_last:
            yield from self._freeze_until_the_last_moment()
        self.feed()
        self.fed_at, self.has_file = self.clock, True
        if is_last:
            yield from self._freeze_until_the_last_moment()
            self.crash()

    def _freeze_until_the_last_moment(self):
        self.frozen_until = self.resets_at - 0.01
        yield 0

    def _write_loop(self):
        world, lease = self.world, None
        while True:
            stored = world.leases.get(self.name)
            is_told = stored and (API, self.name) not in world.down  # By the watch.
            if not lease or (is_told and stored.orders != self.state.memory.orders):
                lease = yield lambda: world.leases.get(self.name)
            if lease is not FAILED:
                lease = yield from self._write_if_due(lease)
            lease = None if lease is FAILED else lease
            yield 1

    def _write_if_due(self, lease):
        yield from self._update(protocol.on_lease(self.state, lease))
        report = protocol.next_report(self.state, lease, sent_at := self.clock)
        is_time = sent_at >= self.state.renewed_at + protocol.RENEW_EVERY
        if not report or not (is_time or protocol.has_news(report, lease)):
            return lease
        written = yield lambda: self._write(lease, report)
        if written is not FAILED:
            state, step = protocol.on_written(self.state, report, sent_at, self.clock)
            yield from self._update(state)
            if step:
                self.has_file, self.fed_at, self.resets_at = step is Step.START, self.clock, None
                if step is Step.START:
                    self.feed()
                yield from self._update(self.state)
                device = Device("", self.world.timeout)
                yield from self._update(protocol.on_device(self.state, step, device, self.clock))
        return written

    def _write(self, lease, report):
        written = self.world.write(self.name, lease, report)
        if self.world.happens(self.world.snipes):
            self.world.after(self.world.random.choice([0, 0.01]), self.world.isolate, self.name)
        return written

    def _update(self, state):
        """The agent can crash after any step."""
        self.state, self.saved = state, state.memory
        if self.world.happens(self.world.crashes):
            self.crash()
            yield 0


class Operator(Process):
    def __init__(self, world):
        super().__init__(world, OPERATOR)
        self.rate = FASTEST
        self.unarmed, self.to_fence, self.closed_at = set(), set(), {}
        self.fences_the_quiet = False
        self.reshuffle()
        self.restart()

    def reshuffle(self):
        """Other witnesses and another hold, as when nodes come and go, or a policy changes."""
        pick, names = self.world.random, list(self.world.machines)
        self.offers = {}
        for name in names:
            others = [each for each in names if each != name]
            count = pick.randint(2, len(others)) if self.world.now else len(others)
            hold = self.world.hold + (pick.choice([0, 5]) if self.world.now else 0)
            self.offers[name] = hold, {each: each for each in pick.sample(others, min(count, 4))}

    def restart(self):
        self.start(self._loop())

    def _loop(self):
        world, sightings = self.world, {}
        while True:
            sent_at = self.clock
            if (leases := (yield lambda: list(world.leases.values()))) is not FAILED:
                sightings = {
                    each.node: proof.sighted(sightings.get(each.node), each, sent_at, self.clock)
                    for each in leases
                }
                self._judge(sightings)
                wards = proof.wards_by_witness(leases)
                for sighting in sightings.values():
                    self._order(sighting, wards.get(sighting.lease.node, {}))
            yield 0.5

    def _judge(self, sightings):
        for name, (lease, _, _) in sightings.items():
            if proof.is_proven(name, sightings):
                self.world.proofs.setdefault(name, self.world.now)
                still_runs = self.world.machines[name].boot_id == lease.report.boot_id
                require(not still_runs, f"there is proof against {name}, which runs on")

    def _order(self, sighting, wards):
        """A write is not waited for, so it can land after a crash, and after a new leader's."""
        world, lease = self.world, sighting.lease
        is_due = lease.node in self.to_fence or (self.fences_the_quiet and sighting.quiet_for > 12)
        if is_due and lease.acknowledged and lease.report.device and not lease.is_closed:
            orders = proof.closing(lease)
        else:
            offer = Terms(world.token(), world.token(), *self.offers[lease.node])
            orders = proof.next_orders(lease, offer, lease.node not in self.unarmed, wards)
        if lease.is_closed:
            self.to_fence.discard(lease.node)
            self.closed_at.setdefault(lease.node, world.now)
        if orders != lease.orders:
            world.call(OPERATOR, lambda: world.write(lease.node, lease, orders), lambda _: None)


def armed_world(seed, **options):
    world = World(seed, **options)
    world.run(15)
    require_all_armed(world)
    return world


def require_all_armed(world):
    is_armed = (lease.is_armed and not lease.is_closed for lease in world.leases.values())
    require(sum(is_armed) == len(world.machines), "a healthy machine is not armed")


# Safety: whatever happens, the operator's judge never sees proof against a boot that still runs.


def anything_happens(seed):
    world = armed_world(seed)
    pick, machines = world.random, list(world.machines.values())
    world.operator.fences_the_quiet = True
    world.loss, world.duplicates = pick.choice([0, 0, 0.3]), pick.choice([0, 0.2])
    world.slow_calls, world.crashes = pick.choice([0, 0.03, 0.1]), pick.choice([0, 0, 0.02])
    world.snipes = pick.choice([0, 0.02, 0.1])
    for machine in machines:
        machine.stalls = world.happens(0.7)
    for _ in range(2):
        for _ in range(pick.randint(1, 4)):
            pick.choice(_FAULTS)(world, pick.choice(machines))
            world.run(pick.uniform(0, 12))
        _partition(world)
        if world.happens(0.5):
            world.after(pick.uniform(0, 20), _FAULTS[0], world, None)
        for _ in range(int(world.wait / 4) + 8):
            _replay_and_forge(world)
            world.run(4)
        world.down.clear()
        world.run(pick.uniform(5, 25))
    return world


_FAULTS = (
    lambda world, _: [machine.crash() for machine in world.machines.values()],
    lambda world, machine: machine.crash(),
    lambda world, machine: machine.reboot(),
    lambda world, machine: machine.stop_pod(),
    lambda world, machine: setattr(machine, "frozen_until", world.now + world.random.uniform(0, 9)),
    lambda world, machine: world.leases.pop(machine.name, None),
    lambda world, machine: world.operator.to_fence.add(machine.name),
    lambda world, machine: world.operator.unarmed.symmetric_difference_update({machine.name}),
    lambda world, _: world.operator.reshuffle(),
    lambda world, _: world.operator.restart(),
)


def _partition(world):
    pick, names = world.random, list(world.machines)
    victim, friend = pick.sample(names, 2)
    match pick.randrange(6):
        case 0:
            world.isolate(victim)
        case 1:
            world.isolate(victim, friend)
        case 2:  # It loses the API server, and all witnesses but some.
            world.isolate(victim, among=[API, *pick.sample(names, pick.randrange(len(names)))])
        case 3 | 4:  # It loses its witnesses, and renews its Lease once more.
            world.isolate(victim, among=names)
            world.after(pick.uniform(6, 9), world.isolate, victim)
        case 5:
            ends = [API, OPERATOR, *names]
            world.down |= {link for link in itertools.permutations(ends, 2) if world.happens(0.4)}


def _replay_and_forge(world):
    """Someone on each machine's wire sends it old promises, and ones with a guessed key."""
    for witness, ward, datagram in world.random.choices(world.overheard, k=40):
        world.machines[ward].receive(witness, datagram)
    for machine in world.machines.values():
        terms = machine.state and machine.state.memory.terms
        for witness in terms.witnesses if terms else ():
            ask = Ask(terms.id, witness, machine.state.run, machine.clock, needs_you=False)
            machine.receive(witness, signed(Promise(ask, stopping=False), "a guess"))


def all_is_at_its_worst(seed):
    """The cut-off machine stalls and has a slow clock, and every other clock is fast."""
    world = World(seed, size=3, hold=400 if seed % 20 == 0 else 15)
    pick, victim = world.random, world.machines["n1"]
    for machine in world.machines.values():
        machine.rate, machine.stalls = SLOWEST if machine is victim else FASTEST, True
        machine.reboot()  # So that their renewals are out of step.
    world.run(pick.uniform(40, 50))
    if world.happens(0.5):
        world.isolate("n1", among=world.machines)
        world.run(pick.uniform(7, 9))
    else:
        world.slow_answers["n1"] = 14
        world.run(10)
    world.isolate("n1")
    world.after(pick.uniform(0, 10), world.operator.to_fence.add, "n1")
    world.run(world.wait + 20)
    return world


# Availability: while the operator fences nothing, no machine is reset.


def nothing_fails_but_the_control_plane(seed):
    world = armed_world(seed)
    pick, machines, names = world.random, list(world.machines.values()), list(world.machines)
    kind = pick.choice(["restarts", "short cuts", "a blocked port", "an uninstall", "new terms"])
    if kind == "a blocked port":
        world.isolate(pick.choice(names), among=names)
        world.run(20)
    for _ in range(3):
        outage = pick.sample([*names, OPERATOR], pick.choice([1, 2, len(names) + 1]))
        for each in outage:
            world.after(pick.uniform(0, 6), lambda each=each: world.isolate(each, among=[API]))
        pick.choice(machines).stop_pod()
        world.operator.unarmed = set(pick.sample(names, pick.randrange(2)))
        if kind == "new terms":
            world.operator.reshuffle()
        world.run(6)
        _during_the_outage(world, kind)
        world.run(world.hold + 2 * world.timeout + 10)
        world.down = {link for link in world.down if API not in link}
        world.run(pick.uniform(2, 20))
    require(not world.resets, f"{sorted(world.resets)} reset, in an API outage with {kind}")
    return world


def _during_the_outage(world, kind):
    machines = list(world.machines.values())
    if kind == "restarts":
        world.operator.restart()
        world.random.choice(machines).crash()
    elif kind == "short cuts":
        before = set(world.down)
        world.isolate(world.random.choice(machines).name)
        world.run(world.hold - 4)
        world.down = before
    elif kind == "an uninstall":
        for machine in machines:
            machine.is_uninstalled = True
            world.after(world.random.uniform(0, 15), machine.stop_pod)


# Progress: one failure alone ends in proof, in time, and the machine is armed again afterwards.


def one_machine_fails(seed):
    world = armed_world(seed)
    machine = world.machines["n1"]
    ways = ["power cut", "cut off", "no API server", "dead kubelet", "frozen", "broken device"]
    how = ways[seed % len(ways)]
    world.run(world.random.uniform(0, 10))
    machine.is_dud, machine.is_uninstalled = how == "broken device", True
    if how == "power cut":
        machine.lose_power()
    elif how == "frozen":
        machine.frozen_until = world.now + 1000
    elif how == "no API server":
        world.isolate("n1", among=[API])
    elif how != "dead kubelet":
        world.isolate("n1")
    world.run(world.wait / SLOWEST + 2)

    world.operator.to_fence.add("n1")

    world.run(4)
    if how == "dead kubelet":
        world.run(world.timeout)
        require("n1" in world.resets, "an agent that saw its Lease closed has fed on")
    if how in ("dead kubelet", "no API server"):
        world.run(world.wait + protocol.RENEW_EVERY)
    require("n1" in world.proofs, f"no proof in time, after: {how}")
    require(world.resets.keys() <= {"n1"}, "a healthy machine was reset")
    world.down.clear()
    machine.is_uninstalled = False
    machine.boot()
    world.run(20)
    require_all_armed(world)
    return world


def two_are_cut_off_together(seed, size):
    world = armed_world(seed, size=size)
    world.isolate("n1", "n2")
    world.operator.to_fence |= {"n1", "n2"}
    world.run(3 * world.wait)
    return world
