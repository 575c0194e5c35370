"""Which replica to move and how, or why none.

Goals propose moves, and the arbiter grants one as a PodMove. `progress` then takes that record
through its method and its steering.
"""

from respread.api import MOVE
from respread.meta import Kinds
from respread.state.kinds import PDB, READ_BY_ALL
from respread.workloads import REQUIRED_WORKLOAD_KINDS

READ_BY_REBALANCE: Kinds = (*READ_BY_ALL, MOVE, PDB, *REQUIRED_WORKLOAD_KINDS)
