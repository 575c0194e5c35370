"""The operator's controllers, each a reconcile loop. `build_controllers` creates them all."""

from respread.controllers.admission import AdmissionController
from respread.controllers.arming import ArmingController
from respread.controllers.availability import AvailabilityController
from respread.controllers.coverage import CoverageController
from respread.controllers.drain import DrainController
from respread.controllers.failover import FailoverController
from respread.controllers.fence_check import FenceCheckController
from respread.controllers.load import LoadController
from respread.controllers.outages import OutagesController
from respread.controllers.podmove import PodMoveController
from respread.controllers.rebalance import RebalanceController
from respread.controllers.room import RoomController
from respread.controllers.status import StatusController
from respread.controllers.steering import SteeringController
from respread.controllers.survival import SurvivalController
from respread.controllers.sweep import SweepController
from respread.controllers.usage import UsageController
from respread.rebalance import READ_BY_REBALANCE
from respread.rebalance.progress import undo_writes
from respread.rebalance.steering import STEERINGS
from respread.runtime.controller import Context, Controllers


def build_controllers(context: Context) -> Controllers:
    rebalance, coverage = RebalanceController(context), CoverageController(context)
    availability = AvailabilityController(context)
    return (
        SteeringController(context),
        DrainController(context),
        RoomController(context),
        rebalance,
        LoadController(context, after=rebalance),
        UsageController(context),
        PodMoveController(context),
        OutagesController(context),
        *(SweepController(context, each.reads, each.writes) for each in STEERINGS.values()),
        SweepController(context, READ_BY_REBALANCE, undo_writes),
        FailoverController(context),
        FenceCheckController(context),
        ArmingController(context),
        coverage,
        availability,
        AdmissionController(context),
        SurvivalController(context),
        StatusController(context, after=(rebalance, coverage, availability)),
    )
