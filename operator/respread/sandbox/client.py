"""A small blocking JSON client, for the simulated kubelets and for tests."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import urllib3

from respread.messages import RespreadError

Object = dict[str, Any]

_KINDS_BY_API = {
    "scheduling.k8s.io/v1": "PriorityClass",
    "admissionregistration.k8s.io/v1": (
        "MutatingWebhookConfiguration ValidatingWebhookConfiguration"
    ),
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apiregistration.k8s.io/v1": "APIService",
    "apps/v1": "DaemonSet Deployment ReplicaSet StatefulSet",
    "batch/v1": "Job",
    "coordination.k8s.io/v1": "Lease",
    "discovery.k8s.io/v1": "EndpointSlice",
    "hco.kubevirt.io/v1beta1": "HyperConverged",
    "kubevirt.io/v1": (
        "KubeVirt VirtualMachine VirtualMachineInstance VirtualMachineInstanceMigration "
        "VirtualMachineInstanceReplicaSet"
    ),
    "node.k8s.io/v1": "RuntimeClass",
    "policy/v1": "PodDisruptionBudget",
    "respread.io/v1alpha1": "NodeFailover PlacementPolicy PodMove",
    "storage.k8s.io/v1": "CSIDriver CSINode VolumeAttachment",
}
_API_OF = {kind: api for api, kinds in _KINDS_BY_API.items() for kind in kinds.split()}


class RequestError(RespreadError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def unless_gone(or_else: HTTPStatus | None = None) -> Iterator[None]:
    try:
        yield
    except RequestError as error:
        if error.status not in (HTTPStatus.NOT_FOUND, or_else):
            raise


class Client:
    def __init__(self, server: str, certificate: Path, token: str) -> None:
        self._server = server
        self._headers = {"Authorization": f"Bearer {token}"}
        self._pool = urllib3.PoolManager(
            ca_certs=str(certificate), maxsize=16, retries=False, timeout=60
        )

    def get(self, kind: str, name: str, namespace: str = "") -> Object:
        return self.request("GET", path_of(kind, namespace, name))

    def find(self, kind: str, name: str, namespace: str = "") -> Object | None:
        with unless_gone():
            return self.get(kind, name, namespace)
        return None

    def all(self, kind: str, namespace: str = "", **query: str) -> list[Object]:
        return list(self.request("GET", f"{path_of(kind, namespace)}?{urlencode(query)}")["items"])

    def create(self, body: Object) -> Object:
        path = path_of(body["kind"], body["metadata"].get("namespace", ""))
        return self.request("POST", path, {"apiVersion": _API_OF.get(body["kind"], "v1")} | body)

    def patch(
        self, kind: str, name: str, patch: Object, namespace: str = "", part: str = ""
    ) -> Object:
        path = path_of(kind, namespace, name, part)
        return self.request("PATCH", path, patch, "application/merge-patch+json")

    def delete(self, kind: str, name: str = "", namespace: str = "", **options: object) -> None:
        """Deletes one object, or all of the kind if no name is given."""
        with unless_gone():
            self.request("DELETE", path_of(kind, namespace, name), options)

    def request(
        self, method: str, path: str, body: object = None, content_type: str = "application/json"
    ) -> Object:
        try:
            response = self._pool.request(
                method,
                self._server + path,
                body=None if body is None else json.dumps(body),
                headers=self._headers | {"Content-Type": content_type},
            )
        except urllib3.exceptions.HTTPError as error:
            raise RequestError(f"{method} {path}: {error}") from error
        is_json = "json" in response.headers.get("Content-Type", "")
        answer: Object = response.json() if is_json else {"message": response.data.decode()}
        if response.status >= HTTPStatus.BAD_REQUEST:
            raise RequestError(f"{method} {path}: {answer['message']}", response.status)
        return answer

    def stored_form(self, kind: str, name: str, namespace: str = "") -> bytes:
        """The object as protobuf, which is how etcd holds it."""
        headers = self._headers | {"Accept": "application/vnd.kubernetes.protobuf"}
        url = self._server + path_of(kind, namespace, name)
        return self._pool.request("GET", url, headers=headers).data

    def follow(self, kind: str, on_change: Callable[[Object], None], stop: threading.Event) -> None:
        """Watches the kind until `stop` is set, and calls `on_change` with each existing object and
        each change, deletions included. Whenever the watch restarts, all objects are sent again."""
        url = f"{self._server}{path_of(kind)}?watch=true&resourceVersion=0"
        while not stop.is_set():
            with suppress(urllib3.exceptions.HTTPError, RequestError):
                stream = self._pool.request(
                    "GET", url, headers=self._headers, preload_content=False, timeout=None
                )
                with stream:
                    for event in map(json.loads, stream if stream.status == HTTPStatus.OK else ()):
                        if stop.is_set():
                            return
                        if event["type"] != "ERROR":
                            on_change(event["object"])
            stop.wait(0.2)


def path_of(kind: str, namespace: str = "", name: str = "", part: str = "") -> str:
    root = f"/apis/{_API_OF[kind]}" if kind in _API_OF else "/api/v1"
    plural = plural_of(kind)
    scope = namespace and f"namespaces/{namespace}"
    return "/".join(filter(None, (root, scope, plural, name, part)))


def plural_of(kind: str) -> str:
    noun = kind.lower()
    return f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}{'e' * noun.endswith('s')}s"
