"""Checks at start-up that the cluster has what the operator needs."""

import asyncio
from collections.abc import Iterator
from http import HTTPStatus
from itertools import product
from typing import NamedTuple

from respread.api.schema import API_VERSION, GROUP
from respread.api.steering_policy import ADMISSION_GROUP
from respread.kube.api import Api
from respread.kube.errors import ApiError
from respread.kube.usage import METRICS_GROUP
from respread.messages import RespreadError
from respread.runtime.election import LEASE_NAME
from respread.state import kinds
from respread.state.kinds import OURS
from respread.state.nodes import NODE_LEASES
from respread.workloads import WATCHED

_SHOWN = 4


class Permission(NamedTuple):
    verb: str
    group: str
    resource: str
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        return f"{self.verb} {self.resource}" + (f" in {self.namespace}" if self.namespace else "")


def permissions(own_namespace: str, *, elect: bool = True) -> Iterator[Permission]:
    """The RBAC permissions that the operator needs, apart from those on the watchdog's Leases."""
    watched = [(kind.group, kind.plural) for kind in WATCHED]
    for group, resource in (*watched, ("apiextensions.k8s.io", "customresourcedefinitions")):
        yield Permission("list", group, resource)
        yield Permission("watch", group, resource)
    yield Permission("create", "", "pods/eviction")
    yield from (Permission(verb, "", "events") for verb in ("create", "list"))
    yield Permission("patch", GROUP, "placementpolicies/status")
    yield from (Permission(verb, GROUP, "podmoves") for verb in ("create", "patch", "delete"))
    yield Permission("patch", "", "pods/status")
    yield from (Permission("list", METRICS_GROUP, plural) for plural in ("nodes", "pods"))
    for verb in ("create", "delete"):
        yield Permission(verb, kinds.MIGRATION.group, kinds.MIGRATION.plural)
    for stage, what in product(("mutating", "validating"), ("policies", "policybindings")):
        yield Permission("list", ADMISSION_GROUP, f"{stage}admission{what}")
    yield Permission("patch", GROUP, "podmoves/status")
    yield from (Permission(verb, "", "pods") for verb in ("patch", "delete"))
    yield Permission("patch", "", "nodes")
    yield from (Permission(verb, GROUP, "nodefailovers") for verb in ("create", "patch", "delete"))
    yield Permission("patch", GROUP, "nodefailovers/status")
    yield Permission("get", kinds.LEASE.group, "leases", NODE_LEASES)
    yield from (Permission(verb, "", "secrets", own_namespace) for verb in ("get", "list"))
    for verb in ("get", "create", "patch"):
        yield Permission(verb, "", "configmaps", own_namespace, kinds.TRUST_RECORD)
    if elect:
        yield Permission("create", kinds.LEASE.group, "leases", own_namespace)
        for verb in ("get", "patch"):
            yield Permission(verb, kinds.LEASE.group, "leases", own_namespace, LEASE_NAME)


async def check_crds(api: Api) -> None:
    try:
        resources = (await api.request("GET", f"/apis/{API_VERSION}"))["resources"]
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        resources = []
    served = {resource["name"] for resource in resources}
    if missing := [kind.name for kind in OURS if kind.plural not in served]:
        names = ", ".join(missing)
        raise RespreadError(f"the cluster has no CRD for {names}; run: kubectl apply -k crds")


async def check_permissions(api: Api, *, elect: bool) -> None:
    # Only fencing reads Secrets, and it names the permission itself if it lacks it.
    needed = [p for p in permissions(api.namespace, elect=elect) if p.resource != "secrets"]
    granted = await asyncio.gather(*(_is_granted(api, each) for each in needed))
    if missing := [str(each) for each, ok in zip(needed, granted, strict=True) if not ok]:
        more = f" and {len(missing) - _SHOWN} more" if len(missing) > _SHOWN else ""
        raise RespreadError(f"missing permission to {', '.join(missing[:_SHOWN])}{more}")


async def _is_granted(api: Api, permission: Permission) -> bool:
    resource, _, subresource = permission.resource.partition("/")
    attributes = permission._asdict() | {"resource": resource, "subresource": subresource}
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    review = await api.request("POST", path, {"spec": {"resourceAttributes": attributes}})
    return bool(review["status"]["allowed"])
