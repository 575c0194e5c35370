"""The part of `respread plan` that shows each node's load before and after the moves."""

from collections.abc import Iterator

from rich.text import Text

from respread.cli.terminal import Terminal, styled
from respread.rebalance.planners.load.reports import PoolReport, fraction
from respread.rebalance.planners.load.shares import WHOLE, Band

_CELLS = 20
_MOST_NODES = 30


def pool_json(before: PoolReport, after: PoolReport) -> dict[str, object]:
    def shares(report: PoolReport, node: str) -> dict[str, float]:
        return {name: fraction(of[node]) for name, of in report.shares.items() if node in of}

    nodes = [node.name for node in after.pool.eligible] if after.shares else []
    return {
        "policy": after.pool.policy,
        "source": after.pool.goal.source,
        "bands": {
            resource: {edge: fraction(share) for edge, share in band._asdict().items()}
            for resource, band in after.bands.items()
        },
        "nodes": [
            {"name": n, "before": shares(before, n), "after": shares(after, n)} for n in nodes
        ],
        "outside": after.outside,
        "reason": after.blocker.reason
        if after.blocker
        else after.trouble and after.reason_of_trouble,
        "message": after.summary,
    }


def print_pool(out: Terminal, before: PoolReport, after: PoolReport) -> None:
    pool = after.pool
    for resource, band in after.bands.items() if pool.eligible else ():
        low, high = _percent(max(band.low, 0)), _percent(band.high)
        title = f"Pool of {pool.policy}: {resource} by {pool.goal.source}"
        out.say(f"{title}, band {low} to {high}", "bold")
        out.table(("NODE", "BEFORE", "AFTER"), _rows(before, after, resource))
        out.say()
    is_well = pool.eligible and not (after.trouble or after.blocker)
    out.say(f"Pool of {pool.policy}: {after.summary}.", "" if is_well else "yellow")
    out.say()


def _rows(before: PoolReport, after: PoolReport, resource: str) -> Iterator[tuple[str | Text, ...]]:
    """The rows of a pool's table.

    A large pool shows only the nodes that were furthest from the mean.
    """
    band, old, new = after.bands[resource], before.shares[resource], after.shares[resource]
    furthest = sorted(old, key=lambda node: -abs(old[node] - band.mean))
    for node in sorted(furthest[:_MOST_NODES]):
        yield node, _bar(old[node], band), _bar(new[node], band)
    if len(furthest) > _MOST_NODES:
        yield f"and {len(furthest) - _MOST_NODES} more", "", ""


def _bar(share: int, band: Band) -> Text:
    """Draws a node's load, as in `#####[##..]........... 35.0%`.

    The brackets mark the band, the range of load that counts as balanced.
    """

    def cells(amount: int) -> int:
        return max(min(round(amount * _CELLS / WHOLE), _CELLS), 0)

    bar, low, high = ("#" * cells(share)).ljust(_CELLS, "."), cells(band.low), cells(band.high)
    text = f"{bar[:low]}[{bar[low:high]}]{bar[high:]} {_percent(share):>6}"
    return styled(text, "yellow" if band.distance(share) else "")


def _percent(share: int) -> str:
    return f"{share / WHOLE:.1%}"
