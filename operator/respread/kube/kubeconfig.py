"""Reads and merges kubeconfig files as kubectl does, or falls back to the pod's service account.

The Kubernetes client library is not used for this, as it silently ignores too many fields.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import yaml

from respread.messages import RespreadError

_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_FILES = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class _Part(msgspec.Struct, rename="kebab"):
    """The fields of a cluster, a user or a context whose type Respread relies on."""

    server: str = ""
    proxy_url: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = msgspec.field(name="tokenFile", default="")
    exec: dict[str, Any] = {}
    auth_provider: dict[str, Any] = {}
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}
    namespace: str = ""


class _Entry(msgspec.Struct):
    name: str
    cluster: _Part | None = None
    user: _Part | None = None
    context: _Part | None = None


class _Shape(msgspec.Struct, rename="kebab"):
    clusters: list[_Entry] = []
    users: list[_Entry] = []
    contexts: list[_Entry] = []
    current_context: str = ""


@dataclass(frozen=True)
class KubeContext:
    """One context of a kubeconfig, with its file paths made absolute."""

    name: str
    namespace: str
    cluster: dict[str, Any]
    user: dict[str, Any]


@dataclass(frozen=True)
class Access:
    kubeconfig: str | None = None
    context: str | None = None

    @property
    def source(self) -> str:
        return self.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"

    def read(self) -> KubeContext:
        paths = (Path(each).expanduser() for each in self.source.split(os.pathsep) if each)
        if files := [path for path in paths if path.exists()]:
            return _merged(files, self.context)
        if "KUBERNETES_SERVICE_HOST" in os.environ and not (self.kubeconfig or self.context):
            return _in_cluster()
        why = f"{self.source} does not exist"
        raise RespreadError(f"no cluster to talk to: {why}; try --kubeconfig")


def _merged(files: list[Path], name: str | None) -> KubeContext:
    """Merges the kubeconfig files, and returns the context `name`, or else the current context.

    A context, cluster or user comes whole from the first file that has one of that name.
    """
    documents = [(file, _document(file)) for file in files]

    def entry(part: str, wanted: object) -> dict[str, Any] | None:
        for file, document in documents:
            for each in document.get(f"{part}s") or ():
                if each["name"] == wanted:
                    return _anchored(each.get(part) or {}, file.absolute().parent)
        return None

    name = name or next(filter(None, (each.get("current-context") for _, each in documents)), None)
    if not name:
        raise ValueError("it has no current-context; try --context")
    if (context := entry("context", name)) is None:
        raise ValueError(f"it has no context {name}")
    if not (cluster := entry("cluster", context.get("cluster")) or {}).get("server"):
        raise ValueError(f"the context {name} has no cluster with a server")
    user = entry("user", context.get("user")) or {}
    return KubeContext(name, context.get("namespace") or "default", cluster, user)


def _document(file: Path) -> Any:
    with file.open("rb") as stream:  # Given the text, an error would quote it, tokens and all.
        document = _without_nulls(yaml.safe_load(stream) or {})
    try:
        msgspec.convert(document, _Shape)
    except msgspec.ValidationError as error:
        raise ValueError(f"{file.name} is not shaped like a kubeconfig: {error}") from None
    return document


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return [_without_nulls(each) for each in value] if isinstance(value, list) else value
    return {key: _without_nulls(each) for key, each in value.items() if each is not None}


def _anchored(entry: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Makes paths absolute, relative to the kubeconfig's folder.

    A bare command name is left for PATH.
    """
    entry = {
        key: str(folder / value) if key in _FILES else value
        for key, value in entry.items()
        if value
    }
    if os.sep in (command := entry.get("exec", {}).get("command", "")):
        entry["exec"] = entry["exec"] | {"command": str(folder / command)}
    return entry


def _in_cluster() -> KubeContext:
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = {"server": server, "certificate-authority": str(_ACCOUNT / "ca.crt")}
    namespace = (_ACCOUNT / "namespace").read_text().strip()
    return KubeContext("", namespace, cluster, {"tokenFile": str(_ACCOUNT / "token")})
