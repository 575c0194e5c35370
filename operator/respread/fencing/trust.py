"""Stores the power states that each node's fence devices reported while the node was up.

This history, called trust, decides whether a later Off is believed. To outlast an operator restart,
it is kept in a ConfigMap in the operator's namespace, with one key for each Node's UID. A machine
that joins under an old name therefore starts with no trust.
"""

from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus

import msgspec

from respread.failover.devices import Trust
from respread.kube.api import APPLY_PATCH, Api
from respread.kube.errors import ApiError
from respread.state.kinds import TRUST_RECORD

TrustByLevel = Mapping[str, Trust]
"""What each fence level of one node reported while the node was up, by the level's digest."""


async def read_trust(api: Api, only: str | None = None) -> dict[str, TrustByLevel]:
    """Reads what each node's fence levels reported while it was up, by node UID.

    `only` limits this to one UID. A node whose entry cannot be parsed is left out.
    """
    try:
        stored = (await api.request("GET", trust_path(api.namespace))).get("data") or {}
    except ApiError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        return {}
    found: dict[str, TrustByLevel] = {}
    for uid in stored.keys() & {only} if only else stored:
        with suppress(msgspec.MsgspecError):
            found[uid] = msgspec.json.decode(stored[uid], type=dict[str, Trust])
    return found


async def write_trust(api: Api, trust: Mapping[str, TrustByLevel]) -> None:
    body = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": TRUST_RECORD},
        "data": {uid: msgspec.json.encode(levels).decode() for uid, levels in trust.items()},
    }
    query = {"fieldManager": "respread", "force": "true"}
    path = trust_path(api.namespace)
    await api.request("PATCH", path, body, query=query, content_type=APPLY_PATCH)


def trust_path(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/configmaps/{TRUST_RECORD}"
