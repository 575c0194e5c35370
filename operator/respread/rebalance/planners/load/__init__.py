"""Asks for moves that even out the load of a pool's nodes.

`pools` says which nodes belong together and what they carry, and `shares` how far each is from
the pool's mean. `balancer` picks a pod from `movable` and a node for it, `rules` makes that a
request, `schedule` plans a whole run of them, and `reports` says what is left uneven.
"""

from respread.api import Cause, PodMove
from respread.rebalance.candidate import Candidate
from respread.rebalance.planners.load.pools import pools_of, shares_of
from respread.rebalance.planners.load.rules import load_request
from respread.rebalance.request import MoveRequest, Planner


class LoadPlanner(Planner):
    causes = (Cause.LOAD,)

    def request_behind(self, candidate: Candidate, move: PodMove) -> MoveRequest | str:
        snapshot, spec = candidate.snapshot, move.spec
        ends = spec.source, spec.destinations[0]
        pools = (p for p in pools_of(snapshot) if any(n.name == spec.source for n in p.nodes))
        for pool in pools:
            shares = shares_of(snapshot, pool, candidate.now, without=move.path)
            if isinstance(shares, str) or not shares.nodes.keys() >= set(ends):
                break
            if not shares.cost:
                return "the load is within load.tolerance without this move"
            size = pool.size(spec.load or {})
            return load_request(candidate, pool, shares, spec.pod.uid, size, *ends)
        return "its source or destination is no longer eligible, or the load cannot be measured"
