"""The operator's rules: what it orders, and when a machine is known to have been reset."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from respread.watchdog.lease import AgentLease, Orders, Report, Terms, Ward

CLOCK_SPREAD = 1.05
"""No clock, the device's included, runs more than this much faster than another."""
TIMEOUTS = 3
"""How many of the device's timeouts can pass between the end of the hold and the reset.

An agent can stall for one between deciding to feed and feeding. It can then be killed at the end of
a second, and Linux feeds the device once more when it closes the file.
"""
MARGIN = 2
SHORTEST_HOLD = 15


class Sighting(NamedTuple):
    """A Lease as last read, timed by the reader's monotonic clock."""

    lease: AgentLease
    first_seen_at: float
    """When the first answer with this report arrived. The agent wrote it before then."""
    read_at: float
    """When the last read was sent. The Lease was still like this after then."""

    @property
    def quiet_for(self) -> float:
        """For how many seconds the agent is known not to have written."""
        return self.read_at - self.first_seen_at


Sightings = Mapping[str, Sighting]
"""By node name."""


def sighted(
    earlier: Sighting | None, lease: AgentLease, sent_at: float, answered_at: float
) -> Sighting:
    if earlier and (earlier.lease.uid, earlier.lease.report) == (lease.uid, lease.report):
        return Sighting(lease, earlier.first_seen_at, sent_at)
    return Sighting(lease, answered_at, sent_at)


def hold_within(seconds: float, timeout: int) -> int:
    """The longest hold whose proof is ready that many seconds after the machine was cut off."""
    return max(int((seconds - MARGIN) / CLOCK_SPREAD) - TIMEOUTS * timeout, SHORTEST_HOLD)


def wait_for_reset(report: Report) -> float:
    """How many seconds after its last renewal or promise an armed machine has surely been reset."""
    assert report.terms
    assert report.device
    return (report.terms.hold + TIMEOUTS * report.device.timeout) * CLOCK_SPREAD + MARGIN


def is_proven(node: str, sightings: Sightings) -> bool:
    """Whether the machine, in the boot that its report names, has been reset or has no power."""
    sighting = sightings.get(node)
    report = sighting and sighting.lease.report
    if not (sighting and report and report.terms and report.armed):
        return False
    is_quiet = sighting.quiet_for >= wait_for_reset(report)
    return is_quiet and len(confirming(report, sightings)) >= report.terms.majority


def confirming(report: Report, sightings: Sightings) -> set[str]:
    """The witnesses that have seen the Lease closed, and whose last promise has run out."""
    assert report.terms
    found = set()
    for witness, address in report.terms.witnesses.items():
        word = sightings[witness].lease.report if witness in sightings else None
        # An agent at another address is another machine, which has taken over the node's name.
        silence = word.silences.get(report.terms.id, 0) if word and word.address == address else 0
        if silence >= wait_for_reset(report):
            found.add(witness)
    return found


def closing(lease: AgentLease) -> Orders:
    """The orders that fence an armed machine."""
    assert lease.acknowledged
    return replace(lease.orders, closed=lease.acknowledged.id)


def next_orders(
    lease: AgentLease, offer: Terms | None, arm: bool, wards: dict[str, Ward]
) -> Orders:
    """The orders to store. The offer, which has a new ID, replaces the terms only if it differs."""
    if lease.is_closed:
        return replace(lease.orders, wards=wards)
    terms = lease.orders.terms
    is_open = terms and terms.id != lease.orders.closed
    if is_open and terms and offer and replace(offer, id=terms.id, key=terms.key) == terms:
        offer = terms
    return Orders(offer, arm and offer is not None, "", wards)


def wards_by_witness(leases: Collection[AgentLease]) -> dict[str, dict[str, Ward]]:
    """Each witness's wards. The Leases have to come from one listing.

    Then a closed ward is never opened again: a write that rests on an older listing fails its
    precondition.
    """
    wards = defaultdict[str, dict[str, Ward]](dict)
    for lease in leases:
        for terms in filter(None, (lease.orders.terms, lease.acknowledged)):
            for witness in terms.witnesses:
                wards[witness][terms.id] = Ward(terms.key, terms.id == lease.orders.closed)
    return wards
