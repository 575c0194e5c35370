"""The ways to get a replacement onto a better node."""

from respread.rebalance.steering.soft_taint import SoftTaint
from respread.rebalance.steering.steering import Steering, Unsteered

_LISTED: tuple[Steering, ...] = (SoftTaint(), Unsteered())
STEERINGS = {steering.name: steering for steering in _LISTED}
