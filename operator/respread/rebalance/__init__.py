"""Decides which replica to move and how, or why none can move.

1. `planners/` each look for one kind of problem, and ask for a move with a `MoveRequest`.
2. `arbiter/` grants the request as the spec of a PodMove, or refuses it with a reason.
3. `progress.py` takes the PodMove through the steps of its method (`methods/`) and its steering
   (`steering/`).
"""

from respread.api import MOVE
from respread.meta import Kinds
from respread.state.kinds import PDB, READ_BY_ALL
from respread.workloads import REQUIRED_WORKLOAD_KINDS

READ_BY_REBALANCE: Kinds = (*READ_BY_ALL, MOVE, PDB, *REQUIRED_WORKLOAD_KINDS)
