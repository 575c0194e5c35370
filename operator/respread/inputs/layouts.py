"""What a file's path says about its contents, in a support bundle of troubleshoot.sh or Rancher, a
must-gather or an Insights archive."""

import re
from pathlib import PurePosixPath
from typing import Any

from respread.inputs.inventory import READ
from respread.inputs.sources import RANCHERS_LOG
from respread.meta import Kind
from respread.state import kinds

_BY_PLURAL = {kind.plural: kind for kind in READ}
_IN_SUPPORT_BUNDLES = _BY_PLURAL | {
    "pvs": kinds.PV,
    "pvcs": kinds.PVC,
    "pod-disruption-budgets": kinds.PDB,
    "resource-quota": kinds.QUOTA,
    "resource-quotas": kinds.QUOTA,
}
_IN_INSIGHTS = {
    "node": kinds.NODE,
    "pod": kinds.POD,
    "pdbs": kinds.PDB,
    "persistentvolumes": kinds.PV,
}
_MUST_GATHER = "cluster-scoped-resources"
_RANCHERS = re.compile(r"(^|/)yamls/(cluster|namespaced)/")
_RANCHERS_FAILURE = re.compile(
    r"^Failed to (?:get|parse objects received from) /(?:api|apis/(?P<group>[^/\s]+))/[^/\s]+"
    r"(?:/namespaces/(?P<namespace>[^/\s]+))?/(?P<plural>[a-z]+):",
    re.MULTILINE,
)


def kind_implied_by(path: str) -> Kind[Any] | None:
    """The kind that the file's path implies. Older collectors write objects without a `kind`."""
    match _parts(path):
        case [*_, "cluster-resources", name] | [*_, "cluster-resources", name, _]:
            return _IN_SUPPORT_BUNDLES.get(name)
        case [*_, "conditional", "namespaces", _, "pods", pod, name] if pod == name:
            return kinds.POD
    return _in_insights(path)


def is_named_for_objects(path: str) -> bool:
    return bool(kind_implied_by(path)) or _parts(path)[-1] in _BY_PLURAL


def kind_not_collected(path: str) -> Kind[Any] | None:
    """The kind whose collection errors this file lists, going by its path in a support bundle.

    None for any other file. The list of errors may be empty.
    """
    match _parts(path):
        case [*_, "cluster-resources", name] if name.endswith("-errors"):
            return _IN_SUPPORT_BUNDLES.get(name.removesuffix("-errors"))
    return None


def is_ranchers(path: str) -> bool:
    return _RANCHERS.search(path) is not None


def failures_in(path: str, text: str) -> list[str] | None:
    """What the log of Rancher's collector says that it could not get. None for any other file."""
    if PurePosixPath(path).name != RANCHERS_LOG:
        return None
    found = ((_BY_PLURAL.get(m["plural"]), m) for m in _RANCHERS_FAILURE.finditer(text))
    return [
        f"{path}: the {kind.plural} of {m['namespace'] or 'the cluster'} were not collected"
        for kind, m in found
        if kind and kind.group == (m["group"] or "")
    ]


def caveat_about(path: str) -> str | None:
    if is_ranchers(path):
        return "a Rancher bundle holds only the pods of the namespaces that it collects"
    if _in_insights(path):
        return "an Insights archive holds only some of the pods"
    if re.search(f"(^|/){_MUST_GATHER}/core/nodes[/.]", path):
        return "a must-gather holds only the pods of the namespaces that it collects"
    return None


def _in_insights(path: str) -> Kind[Any] | None:
    match _parts(path):
        case [*_, "config", name, _] | [*_, "config", name, _, _] if path.endswith(".json"):
            return _IN_INSIGHTS.get(name)
    return None


def _parts(path: str) -> list[str]:
    file = PurePosixPath(path)
    return [*file.parent.parts, file.stem]
