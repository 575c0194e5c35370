"""The latest load of each pool's nodes, and why the pool is not balanced yet.

The policies' status, the metrics and `respread plan` are built from these reports.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from respread.api import PolicyReason, Unmet
from respread.decisions import Blocker
from respread.messages import count_of, some_of
from respread.rebalance.planners.load.pools import Pool
from respread.rebalance.planners.load.shares import WHOLE, Band, Shares


@dataclass(frozen=True)
class PoolReport:
    pool: Pool
    trouble: str | None = None
    """Why the pool could not be measured, if it could not."""
    bands: Mapping[str, Band] = field(default_factory=dict)
    shares: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """How full each node is, in millionths of its allocatable, by resource and then by node
    name."""
    outside: Sequence[str] = ()
    blocker: Blocker[Unmet] | None = None
    """Why the pool is not balanced yet.

    None if every node is in the band and no move for load is open, and also if `trouble` is set.
    """

    @property
    def summary(self) -> str:
        if self.trouble:
            return f"nothing moves for load, as {self.trouble}"
        figures = some_of(map(self._figure_of, self.outside))
        outside = f"outside the band: {figures}; " if figures else ""
        if self.blocker:
            return f"{outside}{self.blocker.reason}: {self.blocker.message}"
        eligible = {node.name for node in self.pool.eligible}
        others = {node.name for node in self.pool.nodes} - eligible
        within = f"{count_of(len(eligible), 'node')} within {self.pool.goal.tolerance} of the mean"
        within = within if eligible else "it has no eligible node"
        return within + (f"; not eligible: {some_of(others)}" if others else "")

    def _figure_of(self, node: str) -> str:
        """Such as `n5 at 62.5% memory (limit 62.1%)`, for the node's resource that is furthest
        outside the band."""
        own = {resource: each[node] for resource, each in self.shares.items() if node in each}
        resource = max(own, key=lambda each: abs(self.bands[each].distance(own[each])))
        share, band = own[resource], self.bands[resource]
        limit = band.high if share > band.high else band.low
        return f"{node} at {share / WHOLE:.1%} {resource} (limit {limit / WHOLE:.1%})"

    @property
    def is_blocked(self) -> bool:
        return bool(self.blocker and self.blocker.reason.needs_a_person)

    @property
    def reason_of_trouble(self) -> PolicyReason:
        return PolicyReason.NO_METRICS if self.pool.is_measured else PolicyReason.NO_POOL


def report_of(pool: Pool, shares: Shares | str) -> PoolReport:
    if isinstance(shares, str):
        return PoolReport(pool, trouble=shares)
    bands = dict(zip(shares.resources, shares.bands, strict=True))
    copies = dict(zip(shares.resources, map(dict, shares.of), strict=True))
    return PoolReport(pool, None, bands, copies, sorted(shares.costs))


def fraction(share: int) -> float:
    return round(share / WHOLE, 4)
