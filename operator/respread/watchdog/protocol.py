"""The agent's side of the watchdog protocol, as pure functions of its state and monotonic time.

The invariant: while the Lease may say `armed`, the watchdog device runs, and is fed only within
`Terms.hold` seconds of a Lease renewal or of enough promises from witnesses. So the agent arms
(left to right) and disarms (right to left) in steps, each only once the one before is confirmed:

    the Lease names the terms  <->  the device runs  <->  the Lease says armed

The witnesses keep answering while the Lease names the terms, and so for as long as the device runs.
"""

import math
from collections.abc import Iterator
from enum import Enum, auto

from msgspec.structs import replace

from respread.watchdog.datagrams import Ask, Promise, signed, verified
from respread.watchdog.lease import AgentLease, Data, Device, Orders, Report, Terms

RENEW_EVERY = 10
ASK_EVERY = 2
HEARD_FOR = 10
"""After this many seconds without a promise, a witness counts as not answering."""
LINGER_FOR = 10
"""A stopping agent runs for this many seconds after another last needed it as a witness."""
CHECK_DEVICE_EVERY = 60
_NEVER = -math.inf


class Memory(Data, frozen=True):
    """The state that survives a restart of the agent, but not a reboot.

    The agent saves it to a file before acting on it.
    """

    boot_id: str
    orders: Orders = Orders()
    terms: Terms | None = None
    """The terms that the agent has acknowledged in its Lease."""
    device: Device | None = None
    may_be_running: bool = False
    """Whether the device may be counting down, and so has to be fed."""


class State(Data, frozen=True):
    memory: Memory
    address: str
    run: str
    """A random ID of this process, which changes with each restart."""
    started_at: float
    is_running: bool = False
    """Whether this process has started the device itself, and so is sure that it runs."""
    trouble: str = ""
    checked_at: float = _NEVER
    renewed_at: float = _NEVER
    """When the agent sent its last successful write to the Lease."""
    promises: dict[str, Promise] = {}
    """The latest promise of each witness, under the acknowledged terms."""
    promised_at: dict[str, float] = {}
    """When this process, as a witness, last promised another agent that it would not help to prove
    that agent's machine down for the next `Terms.hold` seconds.

    The key is that agent's `Terms.id`.
    """
    stopping: bool = False
    needed_at: float = _NEVER
    """When another agent last said that it needs this one as a witness."""


class Step(Enum):
    START = auto()
    STOP = auto()
    """Stops the watchdog device if it is running, and checks that the device is usable."""


# Feeding the device.


def may_feed(state: State, now: float) -> bool:
    terms = state.memory.terms
    if not (terms and state.memory.may_be_running) or _is_closed(state):
        return False
    # Times run from the asking, so a late or replayed answer gains nothing.
    promised = sum(now < each.ask.asked_at + terms.hold for each in state.promises.values())
    return now < state.renewed_at + terms.hold or promised >= terms.half


def has_outlived_its_device(state: State, fed_at: float, now: float) -> bool:
    """Whether the machine is still up 1.5 timeouts after the last feed: the device has failed."""
    device = state.memory.device
    return bool(device and state.memory.may_be_running and now > fed_at + 1.5 * device.timeout)


# Writing the Lease.


def on_lease(state: State, lease: AgentLease | None) -> State:
    return _remembering(state, orders=lease.orders if lease else Orders())


def next_report(state: State, lease: AgentLease | None, now: float) -> Report | None:
    """The report to write into the Lease.

    None if the operator is fencing this node. The agent then stops renewing, and awaits the reset.
    """
    memory, orders = state.memory, state.memory.orders
    if _is_closed(state):
        return None
    terms = memory.terms if memory.may_be_running else _offered(state)
    closed = (id for id, ward in orders.wards.items() if ward.closed)
    return Report(
        boot_id=memory.boot_id,
        address=state.address,
        serial=lease.report.serial + 1 if lease and lease.report else 0,
        device=memory.device,
        trouble=state.trouble,
        terms=terms,
        armed=state.is_running and _should_be_armed(state, now),
        unheard=tuple(sorted(terms.witnesses.keys() - _heard(state, now))) if terms else (),
        # An earlier process may have promised until this one started.
        silences={id: now - state.promised_at.get(id, state.started_at) for id in closed},
    )


def has_news(report: Report, lease: AgentLease | None) -> bool:
    """Whether the report should be written at once, and not only with the next renewal."""
    last = lease and lease.report
    if not last or last.silences.keys() != report.silences.keys():
        return True
    return replace(report, serial=last.serial, silences=last.silences) != last


def on_written(
    state: State, report: Report, sent_at: float, now: float
) -> tuple[State, Step | None]:
    """Handles a successful write of `report` to the Lease.

    Returns the new state, and whether to start or stop the watchdog device (None for neither).
    """
    if report.terms != state.memory.terms:
        state = _remembering(replace(state, promises={}), terms=report.terms)
    state = replace(state, renewed_at=sent_at)
    if report.armed:
        return state, None
    if _should_be_armed(state, now):
        return _remembering(state, may_be_running=True), Step.START
    is_due = state.memory.may_be_running or now >= state.checked_at + CHECK_DEVICE_EVERY
    return state, Step.STOP if is_due else None


def on_device(state: State, step: Step, result: Device | str, now: float) -> State:
    """Returns the state after an attempt to start or stop the watchdog device.

    `result` is the device's description, or a message on why the device is unusable.
    """
    device, trouble = (None, result) if isinstance(result, str) else (result, "")
    is_running = step is Step.START and not trouble
    state = replace(state, is_running=is_running, trouble=trouble, checked_at=now)
    return _remembering(state, device=device, may_be_running=is_running)


# Asking witnesses, and being one.


def asks(state: State, now: float) -> Iterator[tuple[str, bytes]]:
    """Yields the address of each witness, with the signed Ask to send there."""
    if terms := state.memory.terms:
        heard = _heard(state, now)
        for witness, address in terms.witnesses.items():
            is_needed = state.memory.may_be_running and len(heard - {witness}) < terms.majority
            yield address, signed(Ask(terms.id, witness, state.run, now, is_needed), terms.key)


def on_datagram(state: State, datagram: bytes, now: float) -> tuple[State, bytes | None]:
    """Handles a received Ask or Promise. Returns the new state, and the reply to send, if any."""
    terms, wards = state.memory.terms, state.memory.orders.wards
    keys = {id: ward.key for id, ward in wards.items()} | ({terms.id: terms.key} if terms else {})
    match verified(datagram, keys):
        case Ask() as ask if ask.terms in wards and not wards[ask.terms].closed:
            state = replace(state, promised_at=state.promised_at | {ask.terms: now})
            state = replace(state, needed_at=now) if ask.needs_you else state
            return state, signed(Promise(ask, state.stopping), keys[ask.terms])
        case Promise(ask) as promise if terms and (ask.terms, ask.run) == (terms.id, state.run):
            last = state.promises.get(ask.witness)
            if not last or last.ask.asked_at < ask.asked_at:
                return replace(state, promises=state.promises | {ask.witness: promise}), None
    return state, None


# Stopping.


def on_signal(state: State, now: float) -> State:
    """Marks the agent as stopping.

    Its next promises say so, and the agents for which it is a witness get LINGER_FOR seconds to
    reply that they still need it.
    """
    return replace(state, stopping=True, needed_at=now if state.memory.orders.wards else _NEVER)


def may_exit(state: State, now: float) -> bool:
    is_free = now > state.needed_at + LINGER_FOR
    return state.stopping and not state.memory.may_be_running and is_free


def _should_be_armed(state: State, now: float) -> bool:
    """Whether the device should run: the operator orders it, the agent has accepted the current
    terms, the device is usable, and a majority of the witnesses answer.

    With fewer witnesses the agent disarms, or an API server outage could reset its machine.
    """
    memory = state.memory
    if not (memory.terms and memory.terms == _offered(state) and memory.orders.arm):
        return False
    return bool(memory.device) and len(_heard(state, now)) >= memory.terms.majority


def _offered(state: State) -> Terms | None:
    orders = state.memory.orders
    is_open = orders.terms and orders.terms.id != orders.closed
    return orders.terms if is_open and not state.stopping else None


def _is_closed(state: State) -> bool:
    memory = state.memory
    return bool(memory.may_be_running and memory.terms and memory.terms.id == memory.orders.closed)


def _heard(state: State, now: float) -> set[str]:
    recent = (each for each in state.promises.values() if now < each.ask.asked_at + HEARD_FOR)
    return {each.ask.witness for each in recent if not each.stopping}


def _remembering(state: State, **changes: object) -> State:
    return replace(state, memory=replace(state.memory, **changes))
