"""The operator's side of the watchdog protocol: its orders to the agents, and when a machine is
known to have been reset."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from respread.watchdog.lease import AgentLease, Orders, Report, Terms, Ward

CLOCK_SPREAD = 1.05
"""The highest assumed ratio between the speeds of two clocks, including the watchdog device's."""
TIMEOUTS = 3
"""How many device timeouts can pass between the end of `Terms.hold` and the reset.

The agent can stall for one timeout between deciding to feed and feeding. It can be killed at the
end of a second timeout, and Linux then feeds the device once more as it closes the file. The device
resets the machine after the third.
"""
MARGIN = 2
SHORTEST_HOLD = 15


class Sighting(NamedTuple):
    """A Lease as last read, timed by the reader's monotonic clock."""

    lease: AgentLease
    first_seen_at: float
    """When the operator first received this report. The agent wrote it before then."""
    read_at: float
    """When the operator sent its latest read. The Lease held this report until at least then."""

    @property
    def quiet_for(self) -> float:
        """For how many seconds the agent is known not to have written."""
        return self.read_at - self.first_seen_at


Sightings = Mapping[str, Sighting]
"""The latest Sighting of each agent's Lease, by node name."""


def sighted(
    earlier: Sighting | None, lease: AgentLease, sent_at: float, answered_at: float
) -> Sighting:
    if earlier and (earlier.lease.uid, earlier.lease.report) == (lease.uid, lease.report):
        return Sighting(lease, earlier.first_seen_at, sent_at)
    return Sighting(lease, answered_at, sent_at)


def hold_within(seconds: float, timeout: int) -> int:
    """The longest `Terms.hold` with which a reset is proven within `seconds` of the machine being
    cut off, but at least SHORTEST_HOLD. `timeout` is the watchdog device's."""
    return max(int((seconds - MARGIN) / CLOCK_SPREAD) - TIMEOUTS * timeout, SHORTEST_HOLD)


def wait_for_reset(report: Report) -> float:
    """How many seconds after its last renewal or promise an armed machine has surely been reset."""
    assert report.terms
    assert report.device
    return (report.terms.hold + TIMEOUTS * report.device.timeout) * CLOCK_SPREAD + MARGIN


def is_proven(node: str, sightings: Sightings) -> bool:
    """Whether it is proven that the boot which the agent's report names has ended.

    The machine has then been reset, or has no power. It may already have booted again.
    """
    sighting = sightings.get(node)
    report = sighting and sighting.lease.report
    if not (sighting and report and report.terms and report.armed):
        return False
    is_quiet = sighting.quiet_for >= wait_for_reset(report)
    return is_quiet and len(confirming(report, sightings)) >= report.terms.majority


def confirming(report: Report, sightings: Sightings) -> set[str]:
    """The witnesses that confirm the reset: they know that the node is being fenced, and have sent
    its agent no promise for at least `wait_for_reset` seconds."""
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
    """The orders to write into the agent's Lease.

    `offer` replaces the current terms unless it differs only in its ID and key, and those terms are
    not closed. While the node is being fenced, only `wards` is updated.
    """
    if lease.is_closed:
        return replace(lease.orders, wards=wards)
    terms = lease.orders.terms
    is_open = terms and terms.id != lease.orders.closed
    if is_open and terms and offer and replace(offer, id=terms.id, key=terms.key) == terms:
        offer = terms
    return Orders(offer, arm and offer is not None, "", wards)


def wards_by_witness(leases: Collection[AgentLease]) -> dict[str, dict[str, Ward]]:
    """For each node, the agents for which it is a witness, by their `Terms.id`.

    All the Leases must come from one list request. Then a closed ward is never reopened, because a
    write that is based on an older list fails its resourceVersion precondition.
    """
    wards = defaultdict[str, dict[str, Ward]](dict)
    for lease in leases:
        for terms in filter(None, (lease.orders.terms, lease.acknowledged)):
            for witness in terms.witnesses:
                wards[witness][terms.id] = Ward(terms.key, terms.id == lease.orders.closed)
    return wards
