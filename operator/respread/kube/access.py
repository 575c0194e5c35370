"""Finds the cluster and the credentials the way kubectl does."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from kubernetes.aio import config
from kubernetes.aio.client import Configuration

from respread.model.errors import RespreadError

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


@dataclass(frozen=True)
class Access:
    kubeconfig: str | None = None
    context: str | None = None

    async def load(self, configuration: Configuration) -> str:
        """Fill in the client's configuration, and return the namespace of the credentials."""
        wanted = self.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
        files = _existing(wanted)
        try:
            if files:
                return await self._load_files(files, configuration)
            if "KUBERNETES_SERVICE_HOST" in os.environ and not (self.kubeconfig or self.context):
                return _load_in_cluster(configuration)
        except Exception as error:  # The loader lets a malformed file raise nearly anything.
            cause = " ".join(str(error).split())
            source = wanted if files else "the pod's service account"
            raise RespreadError(f"cannot use {source}: {cause}") from error
        raise RespreadError(f"no cluster to talk to: {wanted} does not exist; try --kubeconfig")

    async def _load_files(self, files: list[Path], configuration: Configuration) -> str:
        loader = await config.load_kube_config(
            os.pathsep.join(map(str, files)),
            context=self.context or _current_context(files),
            client_configuration=configuration,
            persist_config=False,
        )
        return str(loader.current_context["context"].get("namespace") or "default")


def _existing(paths: str) -> list[Path]:
    candidates = (Path(each).expanduser() for each in paths.split(os.pathsep) if each)
    return [path for path in candidates if path.exists()]


def _current_context(files: list[Path]) -> Any:
    """kubectl takes the first file's; left to itself, the client library takes the last one's."""
    documents = (yaml.safe_load(path.read_bytes()) for path in files)
    return next(filter(None, (each.get("current-context") for each in documents if each)), None)


def _load_in_cluster(configuration: Configuration) -> str:
    config.load_incluster_config(client_configuration=configuration)
    return _POD_NAMESPACE.read_text().strip()
