"""Small manifests for the demo and the tests."""

from respread.meta import HOSTNAME
from respread.sandbox.client import Object


def container(name: str = "app", **requests: str) -> Object:
    return {"name": name, "image": "example.com/app:1", "resources": {"requests": requests}}


def workload(kind: str, name: str, namespace: str, replicas: int, **pod_spec: object) -> Object:
    spec = {"containers": [container()], "terminationGracePeriodSeconds": 1} | pod_spec
    return {
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": spec},
        }
        | ({"podManagementPolicy": "Parallel"} if kind == "StatefulSet" else {}),
    }


def virtual_machine(
    name: str, namespace: str, run_strategy: str = "Always", **spec: object
) -> Object:
    return {
        "kind": "VirtualMachine",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"runStrategy": run_strategy, "template": vmi_template({"app": name}, **spec)},
    }


def vmi_template(labels: dict[str, str], **spec: object) -> Object:
    """A VM's `spec.template`, with the defaults that KubeVirt's webhook would fill in."""
    domain = {
        "cpu": {"model": "host-model"},
        "machine": {"type": "q35"},
        "devices": {},
        "resources": {"requests": {"memory": "1Gi"}},
    }
    defaults = {"architecture": "amd64", "domain": domain}
    return {"metadata": {"labels": labels}, "spec": defaults | spec}


def kept_apart(name: str, key: str = HOSTNAME, *, required: bool) -> Object:
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": name}}}
    preference = {"weight": 1, "podAffinityTerm": term}
    how, rule = ("required", term) if required else ("preferred", preference)
    return {"podAntiAffinity": {f"{how}DuringSchedulingIgnoredDuringExecution": [rule]}}


def drawn_to(node: str) -> Object:
    only = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [node]}]}
    preference = {"weight": 100, "preference": only}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}}


def budget(name: str, namespace: str, app: str, **limit: object) -> Object:
    return {
        "kind": "PodDisruptionBudget",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"selector": {"matchLabels": {"app": app}}} | limit,
    }


def policy(name: str, namespace: str, **spec: object) -> Object:
    selector = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    return {
        "apiVersion": "respread.io/v1alpha1",
        "kind": "PlacementPolicy",
        "metadata": {"name": name},
        "spec": {"namespaceSelector": selector} | spec,
    }
