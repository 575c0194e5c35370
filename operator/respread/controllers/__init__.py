"""One reconciler for each loop."""

from respread.controllers.coverage import CoverageController
from respread.controllers.failover import FailoverController
from respread.controllers.fence import FenceController
from respread.controllers.podmove import PodMoveController
from respread.controllers.rebalance import RebalanceController
from respread.controllers.status import StatusController
from respread.controllers.sweep import SweepController
from respread.runtime.controller import Context, Controllers


def build_controllers(context: Context) -> Controllers:
    rebalance, coverage = RebalanceController(context), CoverageController(context)
    failover = FailoverController(context)
    return (
        rebalance,
        PodMoveController(context),
        SweepController(context),
        failover,
        FenceController(context, failover.fresh_state),
        coverage,
        StatusController(context, rebalance, coverage),
    )
