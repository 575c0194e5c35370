"""The Kopf handlers. Every watch event arrives here, and goes into the snapshot.

These are event handlers, so Kopf stores nothing on the objects. They decide nothing either: a
decision needs the whole cluster, so the informer wakes the controllers that a change concerns.
"""

from typing import Any

import kopf

from respread.api import POLICY
from respread.meta import Kind
from respread.state.kinds import NODE, POD
from respread.workloads import WATCHED

registry = kopf.OperatorRegistry()


@kopf.on.login(registry=registry)
async def log_in(memo: kopf.Memo, **_: Any) -> kopf.AiohttpSession:
    login: kopf.AiohttpSession = memo.login
    return login


@kopf.on.event("v1", "nodes", registry=registry)
async def on_node(event: kopf.RawEvent, memo: kopf.Memo, **_: Any) -> None:
    """Puts a Node's change in the snapshot. Controllers may then fail it over, or refill it."""
    memo.informer.on_event(NODE, event["type"], event["object"])


@kopf.on.event("v1", "pods", registry=registry)
async def on_pod(event: kopf.RawEvent, memo: kopf.Memo, **_: Any) -> None:
    """Puts a pod's change in the snapshot. Controllers may then start or advance a move."""
    memo.informer.on_event(POD, event["type"], event["object"])


@kopf.on.event("respread.io", "v1alpha1", "placementpolicies", registry=registry)
async def on_policy(event: kopf.RawEvent, memo: kopf.Memo, **_: Any) -> None:
    """Puts a policy's change in the snapshot. Controllers may then judge workloads again."""
    memo.informer.on_event(POLICY, event["type"], event["object"])


def _register(kind: Kind[Any]) -> None:
    @kopf.on.event(kind.group, kind.version, kind.plural, id=kind.plural, registry=registry)
    async def on_other(event: kopf.RawEvent, memo: kopf.Memo, **_: Any) -> None:
        """Puts a change of any other watched kind in the snapshot, such as a PVC or a VM."""
        memo.informer.on_event(kind, event["type"], event["object"])


for each in WATCHED:
    if each not in (NODE, POD, POLICY):
        _register(each)
