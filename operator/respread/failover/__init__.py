"""Gets VMs and stateful pods off dead nodes, by default only on proof that they no longer run.

Each outage has one NodeFailover record, and that record is the state of one state machine:
`machine.transition(record, event, now)` returns the next status and the calls to make.

The invariants, and where each is kept:

1. No release from a machine that may still run the pod. A force-delete or the taint needs proof
   that is newer than the node's last sign of life, and a device's answer counts for 15 s. Only
   `release: AfterTimeout` force-deletes without proof. (`proofs`, `fence`, `self_fence`, `guards`)
2. No order to power off or reset a node whose kubelet reports, that is vetoed or in maintenance, or
   while more than maxUnhealthyNodes nodes are down. An armed watchdog still resets a machine that
   is cut off. (`guards`)
3. No power-on before the old pods are gone, or of a machine that we did not power off. (`guards`)
4. Record first, act second. A call is made only on what the stored record says, and is decided
   once more on fresh reads right before it is sent. (`machine`)
5. A power-off command that may have reached a device stays in the record, whatever becomes of the
   pods, the policy or the node, until the machine is back. (`fence`, `power_on`, `steps`)
6. No wait is silent. An open outage has a deadline, or waits for a policy that has been told not to
   act, and an alert names either. (`summary`)

To check them, read `events`, `machine`, `guards`, `proofs`, `fence` and `power_on`, in that order.
tests/unit/failover/test_model.py tries them against simulated machines, devices and people.
"""

from respread.api import FAILOVER
from respread.meta import Kinds
from respread.state.kinds import PVC, READ_BY_ALL
from respread.workloads.apps import DEPLOYMENT, REPLICA_SET, STATEFUL_SET

READ_BY_FAILOVER: Kinds = (*READ_BY_ALL, FAILOVER, STATEFUL_SET)
READ_FOR_MEMBERS: Kinds = (DEPLOYMENT, REPLICA_SET, PVC)
"""The kinds that are needed to tell which pods of a dead node are stranded."""
