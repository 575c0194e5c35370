"""Mark on a timer, release on proof."""

from respread.api import FAILOVER
from respread.meta import Kinds
from respread.state.kinds import READ_BY_ALL
from respread.workloads import STATEFUL

READ_BY_FAILOVER: Kinds = (
    *READ_BY_ALL,
    FAILOVER,
    *(each.kind for each in STATEFUL.values() if not each.kind.optional),
)
