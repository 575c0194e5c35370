"""Runs a kubeconfig's exec credential plugin.

The Kubernetes client library is not used for this, as it carries on when the plugin fails.
"""

import asyncio
import base64
import os
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

import msgspec

from respread.kube.kubeconfig import KubeContext
from respread.meta import Json, Wire
from respread.meta.objects import Moment

_UNATTENDED_SECONDS = 60
_CLUSTER_INFO = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")


class Issued(Wire, frozen=True):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: Moment | None = None

    def as_user(self) -> dict[str, str]:
        """The credentials as the fields of a kubeconfig's user."""
        user = {
            "token": self.token,
            "client-certificate-data": _encoded(self.client_certificate_data.encode()),
            "client-key-data": _encoded(self.client_key_data.encode()),
        }
        return {key: value for key, value in user.items() if value}


class _Answer(Wire, frozen=True):
    api_version: str
    status: Issued


async def run_plugin(context: KubeContext) -> Issued:
    plugin = context.user["exec"]
    name = f"the exec plugin {plugin['command']}"
    try:
        output = await _output(context, name)
    except FileNotFoundError:
        raise ValueError(f"{name} is not installed. {plugin.get('installHint') or ''}") from None
    except TimeoutError:
        raise ValueError(f"{name} did not end within {_UNATTENDED_SECONDS} s") from None
    try:
        answer = msgspec.json.decode(output, type=_Answer)
    except msgspec.MsgspecError as error:
        raise ValueError(f"{name} printed no ExecCredential: {error}") from None
    if answer.api_version != plugin["apiVersion"] or not answer.status.as_user():
        raise ValueError(f"{name} printed no credentials of {plugin['apiVersion']}")
    return answer.status


async def _output(context: KubeContext, name: str) -> bytes:
    plugin = context.user["exec"]
    mode = plugin.get("interactiveMode")
    interactive = mode != "Never" and sys.stdin is not None and sys.stdin.isatty()
    if mode == "Always" and not interactive:
        raise ValueError(f"{name} has interactiveMode Always, and there is no terminal")
    spec: dict[str, object] = {"interactive": interactive}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = _cluster_info(context.cluster)
    request = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    env = {each["name"]: each["value"] for each in plugin.get("env") or ()}
    attended = sys.stderr.isatty()  # Then a person has to see its prompts as they come.
    process = await asyncio.create_subprocess_exec(
        plugin["command"],
        *plugin.get("args") or (),
        env=os.environ | env | {"KUBERNETES_EXEC_INFO": msgspec.json.encode(request).decode()},
        stdin=None if interactive else DEVNULL,
        stdout=PIPE,
        stderr=None if attended else PIPE,
    )
    try:
        async with asyncio.timeout(None if attended else _UNATTENDED_SECONDS):
            output, complaint = await process.communicate()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode:
        said = f": {complaint[-500:].decode(errors='replace')}" if complaint else ""
        raise ValueError(f"{name} failed with exit code {process.returncode}{said}")
    return output


def _cluster_info(cluster: Json) -> Json:
    info = {key: cluster[key] for key in _CLUSTER_INFO if key in cluster}
    if authority := cluster.get("certificate-authority-data"):
        info["certificate-authority-data"] = authority
    elif file := cluster.get("certificate-authority"):
        info["certificate-authority-data"] = _encoded(Path(file).read_bytes())
    for each in cluster.get("extensions", ()):
        if each["name"] == "client.authentication.k8s.io/exec":
            info["config"] = each["extension"]
    return info


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()
