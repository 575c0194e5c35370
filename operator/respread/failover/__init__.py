"""Mark on a timer, release on proof."""

from respread.api import FAILOVER
from respread.meta import Kinds
from respread.state.kinds import PVC, READ_BY_ALL
from respread.workloads.apps import DEPLOYMENT, REPLICA_SET, STATEFUL_SET

READ_BY_FAILOVER: Kinds = (*READ_BY_ALL, FAILOVER, STATEFUL_SET)
READ_FOR_MEMBERS: Kinds = (DEPLOYMENT, REPLICA_SET, PVC)
"""Without these, some stranded pods cannot be told from those that hold nothing up."""
