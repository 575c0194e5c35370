"""The agent's rules. Each function takes its state and its own monotonic time.

The invariant: while its Lease may say `armed`, the agent's device runs, and is fed only within the
hold. So the agent arms and disarms in steps, and takes each only when the one before is confirmed:

    the Lease names the terms  <->  the device runs  <->  the Lease says armed

The first step keeps its witnesses at their post for as long as the device may need them.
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
"""A stopping agent stays this long after a ward last needed it."""
CHECK_DEVICE_EVERY = 60
_NEVER = -math.inf


class Memory(Data, frozen=True):
    """What outlasts a restart of the agent, but not a reboot. It is saved before it is acted on."""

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
    """A random name for this process."""
    started_at: float
    is_running: bool = False
    """Whether this process has started the device itself, and so is sure that it runs."""
    trouble: str = ""
    checked_at: float = _NEVER
    renewed_at: float = _NEVER
    """When the last write to the Lease that succeeded was sent."""
    promises: dict[str, Promise] = {}
    """The latest promise of each witness, under the acknowledged terms."""
    promised_at: dict[str, float] = {}
    """When each ward last got a promise from this process, by the ID of its terms."""
    stopping: bool = False
    needed_at: float = _NEVER
    """When a ward last said that it needs this witness."""


class Step(Enum):
    START = auto()
    STOP = auto()
    """Stops the device if it runs. This also checks that it can be used."""


# Feeding the device.


def may_feed(state: State, now: float) -> bool:
    terms = state.memory.terms
    if not (terms and state.memory.may_be_running) or _is_closed(state):
        return False
    # Times run from the asking, so a late or replayed answer gains nothing.
    promised = sum(now < each.ask.asked_at + terms.hold for each in state.promises.values())
    return now < state.renewed_at + terms.hold or promised >= terms.half


def has_outlived_its_device(state: State, fed_at: float, now: float) -> bool:
    """Whether the device should have reset the machine by now, so that it must be broken."""
    device = state.memory.device
    return bool(device and state.memory.may_be_running and now > fed_at + 1.5 * device.timeout)


# Writing the Lease.


def on_lease(state: State, lease: AgentLease | None) -> State:
    return _remembering(state, orders=lease.orders if lease else Orders())


def next_report(state: State, lease: AgentLease | None, now: float) -> Report | None:
    """What to write into the Lease. None once it is closed: the machine awaits its reset."""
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
    """Takes the API server's confirmation of a write. Also returns what to do with the device."""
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
    """Takes the result of a step: what the device says of itself, or why it cannot be used."""
    device, trouble = (None, result) if isinstance(result, str) else (result, "")
    is_running = step is Step.START and not trouble
    state = replace(state, is_running=is_running, trouble=trouble, checked_at=now)
    return _remembering(state, device=device, may_be_running=is_running)


# Asking witnesses, and being one.


def asks(state: State, now: float) -> Iterator[tuple[str, bytes]]:
    """The datagram for each witness, with its address."""
    if terms := state.memory.terms:
        heard = _heard(state, now)
        for witness, address in terms.witnesses.items():
            is_needed = state.memory.may_be_running and len(heard - {witness}) < terms.majority
            yield address, signed(Ask(terms.id, witness, state.run, now, is_needed), terms.key)


def on_datagram(state: State, datagram: bytes, now: float) -> tuple[State, bytes | None]:
    """Also returns the answer, if there is one."""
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
    """Begins to stop. The next promises say so, and the wards get time to say that they need it."""
    return replace(state, stopping=True, needed_at=now if state.memory.orders.wards else _NEVER)


def may_exit(state: State, now: float) -> bool:
    is_free = now > state.needed_at + LINGER_FOR
    return state.stopping and not state.memory.may_be_running and is_free


def _should_be_armed(state: State, now: float) -> bool:
    """An agent that hears too few witnesses disarms: an API outage would reset its machine."""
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
