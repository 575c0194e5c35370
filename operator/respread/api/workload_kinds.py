"""How a policy names kinds of workload: by a short name, or as Kind.group."""

from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, Field

from respread.api.schema import require, rule
from respread.meta import Owner


class WorkloadKind(StrEnum):
    """The kinds that a policy can name without their API group."""

    DEPLOYMENT = "Deployment"
    STATEFUL_SET = "StatefulSet"
    REPLICA_SET = "ReplicaSet"
    REPLICATION_CONTROLLER = "ReplicationController"
    VIRTUAL_MACHINE = "VirtualMachine"


NEVER_MOVED = ("DaemonSet", "Job", "CronJob")
"""The kinds that a policy cannot list as workloads, whatever their API group. Their pods are never
moved to spread them or to balance load."""

_SHORT_NAMES = {
    "Deployment.apps": "Deployment",
    "StatefulSet.apps": "StatefulSet",
    "ReplicaSet.apps": "ReplicaSet",
    "VirtualMachine.kubevirt.io": "VirtualMachine",
}
_KIND_AND_GROUP = r"[A-Z][-A-Za-z0-9]*(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+"
_NOT_THOSE = "the pods of DaemonSets and Jobs never move"


def kind_name(owner: Owner) -> str:
    """The owner's kind as a policy would list it.

    A StatefulSet of another API group is not Kubernetes' own, and keeps its group.
    """
    group = owner.api_version.rpartition("/")[0]
    name = f"{owner.kind}.{group}" if group else owner.kind
    return _SHORT_NAMES.get(name, name)


def _listable(name: str) -> str:
    require(name.partition(".")[0] not in NEVER_MOVED, _NOT_THOSE)
    return _SHORT_NAMES.get(name, name)


ListedKind = Annotated[
    str,
    Field(
        max_length=317,
        pattern=f"^({'|'.join(WorkloadKind)}|{_KIND_AND_GROUP})$",
        json_schema_extra=rule(f"!self.matches('^({'|'.join(NEVER_MOVED)})[.]')", _NOT_THOSE),
    ),
    AfterValidator(_listable),
]
