"""The MutatingAdmissionPolicy behind `steering: Nominate`, and how to tell whether it works.

A PodMove is armed while it has the label GATE. The admission policy then adds Respread's scheduling
gate to each new pod of the moved pod's controller.

The admission policy also answers two tests, so that no pod is evicted before steering is known to
work. It annotates a PodMove that is created as a dry run, which shows that it runs at all. And it
sets an armed PodMove's label to CONFIRMED, which shows that it sees that PodMove.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from respread.api.reasons import PolicyReason
from respread.api.schema import API_VERSION, GROUP, VERSION
from respread.api.v1alpha1.podmove import CONFIRMED, GATE, MOVE
from respread.meta import Json

VERSIONS = ("v1", "v1beta1")
ADMISSION_GROUP = "admissionregistration.k8s.io"
OWN_PODS = "app.kubernetes.io/name", "respread"
SPARE_SECONDS = 60
"""For how many seconds past a PodMove's timeout the admission policy still adds the scheduling gate
to new pods."""

_NAME = "respread-steering"
_PARAMS = {"apiVersion": API_VERSION, "kind": MOVE.name}
_IS_POD = "request.resource.resource == 'pods'"
_CONDITIONS = {
    "is-a-probe-or-an-open-move": (
        "params == null ? request.dryRun : "
        "!has(params.status.finishedAt) && !has(params.status.replacement)"
    ),
    "is-that-move": (
        f"params == null || {_IS_POD} || "
        "object.metadata.uid == params.metadata.uid && "
        f"'{GATE}' in object.metadata.?labels.orValue({{}})"
    ),
    "is-a-pod-of-that-move": (
        f"!({_IS_POD}) || object.metadata.?ownerReferences.orValue([]).exists(owner, "
        "owner.?controller.orValue(false) && owner.uid == params.spec.?controller.orValue(''))"
    ),
    "can-be-held": (
        f"!({_IS_POD}) || !has(object.spec.nodeName) && "
        f"!object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == '{GATE}')"
    ),
    "is-not-respread": (
        f"!({_IS_POD}) || object.metadata.?labels[?'{OWN_PODS[0]}'].orValue('') != '{OWN_PODS[1]}'"
    ),
    # CEL has no clock, so the time of this request is taken from the pod's managedFields.
    "is-in-time": (
        f"!({_IS_POD}) || object.metadata.?managedFields.orValue([]).all(write, "
        "!has(write.time) || timestamp(write.time) < timestamp(params.metadata.creationTimestamp)"
        f" + duration(string(params.spec.timeoutSeconds + {SPARE_SECONDS}) + 's'))"
    ),
}


class ExactSteering(NamedTuple):
    """Whether the steering admission policy works in a cluster, and if not, why."""

    reason: PolicyReason
    message: str

    @property
    def works(self) -> bool:
        return self.reason == PolicyReason.ADMISSION_POLICY_WORKS


WORKING = ExactSteering(PolicyReason.ADMISSION_POLICY_WORKS, "the steering admission policy works")


def steering_documents(version: str) -> list[dict[str, Any]]:
    def document(kind: str, name: str, **spec: object) -> dict[str, Any]:
        head = {"apiVersion": f"{ADMISSION_GROUP}/{version}", "kind": kind}
        return head | {"metadata": {"name": name}, "spec": spec}

    def binding(name: str, *rules: Json, **spec: object) -> dict[str, Any]:
        spec |= {"policyName": _NAME, "matchResources": {"resourceRules": rules}}
        return document("MutatingAdmissionPolicyBinding", name, **spec)

    pods = _rule("", "v1", "pods", "CREATE")
    # Status updates are left out, as each matching write is checked against every armed PodMove.
    edits = _rule(GROUP, VERSION, MOVE.plural, "UPDATE")
    probes = _rule(GROUP, VERSION, MOVE.plural, "CREATE")
    armed = {"matchExpressions": [{"key": GATE, "operator": "Exists"}]}
    policy = document(
        "MutatingAdmissionPolicy",
        _NAME,
        failurePolicy="Ignore",
        reinvocationPolicy="Never",
        paramKind=_PARAMS,
        matchConstraints={"resourceRules": [pods, edits, probes]},
        matchConditions=[{"name": name, "expression": cel} for name, cel in _CONDITIONS.items()],
        mutations=[{"patchType": "JSONPatch", "jsonPatch": {"expression": _mutation()}}],
    )
    moves = {"selector": armed, "parameterNotFoundAction": "Allow"}
    return [policy, binding(_NAME, pods, edits, paramRef=moves), binding(f"{_NAME}-probe", probes)]


def is_installed(policies: Sequence[Json], bindings: Sequence[Json]) -> bool:
    """Whether the steering admission policy and its binding exist, under any name."""
    names = {
        each["metadata"]["name"]
        for each in policies
        if each["spec"].get("paramKind") == _PARAMS
        and _covers_pods(each["spec"]["matchConstraints"])
    }
    specs = (each["spec"] for each in bindings if each["spec"]["policyName"] in names)
    return any(
        "paramRef" in spec and _covers_pods(spec.get("matchResources", {})) for spec in specs
    )


def probe() -> dict[str, Any]:
    """A PodMove to create as a dry run. If the steering admission policy runs, the API server
    returns it with the annotation GATE."""
    name = {"name": "probe", "uid": "probe"}
    spec = {
        "pod": name,
        "workload": name | {"kind": "Deployment", "generation": 1},
        "sequence": 1,
        "policy": "probe",
        "method": "Evict",
        "cause": "Skew",
        "goals": [],
        "source": "probe",
        "destinations": ["probe"],
        "timeoutSeconds": 1,
    }
    return _PARAMS | {"metadata": {"generateName": "steering-probe-"}, "spec": spec}


def _mutation() -> str:
    def add(path: str, value: str) -> str:
        return f"[JSONPatch{{op: 'add', path: '{path}', value: {value}}}]"

    gate = f"{{'name': '{GATE}'}}"
    answer = add("/metadata/annotations", f"{{'{GATE}': 'works'}}")
    confirmation = add(f"/metadata/labels/{GATE.replace('/', '~1')}", f"'{CONFIRMED}'")
    return (
        f"params == null ? {answer} : "
        f"!({_IS_POD}) ? {confirmation} : "
        f"has(object.spec.schedulingGates) ? {add('/spec/schedulingGates/-', gate)} : "
        + add("/spec/schedulingGates", f"[{gate}]")
    )


def _rule(group: str, version: str, resource: str, operation: str) -> Json:
    where = {"apiGroups": [group], "apiVersions": [version], "resources": [resource]}
    return where | {"operations": [operation]}


def _covers_pods(match: Json) -> bool:
    rules = match.get("resourceRules")
    return not rules or any({"pods", "*"} & set(each["resources"]) for each in rules)
