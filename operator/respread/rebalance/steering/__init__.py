"""The ways to steer the replacement of a moved pod onto a better node."""

from respread.api import MoveSpec, Unmet
from respread.api.v1alpha1.policy import Spread, SteeringName
from respread.decisions import Blocker
from respread.rebalance.candidate import Candidate
from respread.rebalance.steering.nominate import Nominate, why_not_exact
from respread.rebalance.steering.soft_taint import SoftTaint
from respread.rebalance.steering.steering import ByMigration, Steering, Unsteered

_LISTED: tuple[Steering, ...] = (Nominate(), SoftTaint(), Unsteered())
STEERINGS: dict[str, Steering] = {steering.name: steering for steering in _LISTED}
BY_MIGRATION = ByMigration()


def steering_for(candidate: Candidate) -> Steering | Blocker[Unmet]:
    asked = candidate.spread.steering
    if asked not in (SteeringName.AUTO, SteeringName.NOMINATE):
        return STEERINGS[asked]
    if not (blocker := why_not_exact(candidate)):
        return STEERINGS[SteeringName.NOMINATE]
    may_fall_back = asked == SteeringName.AUTO and blocker.reason == Unmet.NO_EXACT_STEERING
    return STEERINGS[SteeringName.SOFT_TAINT] if may_fall_back else blocker


def steering_of(move: MoveSpec, spread: Spread) -> Steering:
    if move.vmi:
        return BY_MIGRATION
    # A PodMove that was stored without this field was never steered by Nominate.
    unsteered = spread.steering == SteeringName.NONE
    return STEERINGS[move.steering or (SteeringName.NONE if unsteered else SteeringName.SOFT_TAINT)]
