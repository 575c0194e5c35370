"""The ways to move a pod: Evict, Surge and Migrate.

Each gives the next step of a PodMove, and cleans up after one that was abandoned.
"""

import re

from respread.api.v1alpha1.policy import Spread
from respread.rebalance.methods.method import Evict, Method
from respread.rebalance.methods.migrate import Migrate
from respread.rebalance.methods.surge import Surge

MIGRATE = Migrate()
_LISTED: tuple[Method, ...] = (Evict(), Surge(), MIGRATE)
METHODS: dict[str, Method] = {method.name: method for method in _LISTED}


def methods_of(spread: Spread) -> list[Method]:
    """The methods to try for a pod, in order of preference. SurgeOrEvict names two."""
    return [METHODS[name] for name in re.split("Or(?=[A-Z])", spread.method)]
