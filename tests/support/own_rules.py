"""The placement rules that a pod's own spec can have, as `spread.repair` reads them."""

from respread.meta import HOSTNAME

EVERY_RULE = [
    "NodeAffinity",
    "NodeTaints",
    "PodAffinity",
    "TopologySpread",
    "PreferredNodeAffinity",
]
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
RESERVED = {"key": "reserved", "effect": "NoSchedule"}


def _among(key, *values):
    return {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}


def only_on(*nodes):
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [_among(HOSTNAME, *nodes)]}}}


def prefers(key=HOSTNAME, **weights):
    terms = [{"weight": w, "preference": _among(key, value)} for value, w in weights.items()]
    return {"nodeAffinity": {PREFERRED: terms}}


def near(app, key=HOSTNAME):
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return {"podAffinity": {REQUIRED: [term]}}


def apart_from(*apps):
    return {
        "podAntiAffinity": {
            REQUIRED: [{"topologyKey": HOSTNAME, "labelSelector": _among("app", *apps)}]
        }
    }


def spread_over(key, when="DoNotSchedule", **labels):
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": when}
    return [rule | {"labelSelector": {"matchLabels": labels}}]
