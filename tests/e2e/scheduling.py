"""Pod specs that lean on the scheduler."""

from respread.model.nodes import HOSTNAME

ON_N1 = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["n1"]}]}
PREFERS_N1 = {
    "nodeAffinity": {
        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": ON_N1}]
    }
}
ALWAYS_RETURNS = {
    "affinity": PREFERS_N1,
    "tolerations": [{"operator": "Exists", "effect": "PreferNoSchedule"}],
}
