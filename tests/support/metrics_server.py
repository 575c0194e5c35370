"""A played metrics server on loopback, which the real API server aggregates."""

import json
import threading
from collections import Counter
from datetime import UTC, datetime, timedelta

from respread.api import timestamp
from respread.sandbox.machines import is_ready
from tests.support import http_server
from tests.support.api_proxy import serving_tls

_API = "metrics.k8s.io/v1beta1"
_NAME = "v1beta1.metrics.k8s.io"


class MetricsApi(http_server.Server):
    """Every running pod uses the same, in millicores."""

    def __init__(self, scene, per_pod):
        super().__init__(_Handler)
        self.socket = serving_tls(scene.plane).wrap_socket(self.socket, server_side=True)
        self._scene, self._per_pod = scene, per_pod
        self.extra, self.missing, self.age = Counter(), set(), timedelta()
        self.is_down, self.frozen = False, None
        """If there is one, the answer about nodes that it keeps giving."""

    def __enter__(self):
        scene, port = self._scene, self.server_port
        threading.Thread(target=self.serve_forever, daemon=True).start()
        scene.create(
            "Service", "metrics", spec={"type": "ExternalName", "externalName": "127.0.0.1"}
        )
        spec = {
            "group": "metrics.k8s.io",
            "version": "v1beta1",
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "insecureSkipTLSVerify": True,
            "service": {"namespace": scene.namespace, "name": "metrics", "port": port},
        }
        scene.create_global("APIService", _NAME, spec=spec)
        scene.plane.kubectl("wait", "--for=condition=Available", f"apiservice/{_NAME}")
        return self

    def __exit__(self, *_):
        self._scene.client.delete("APIService", _NAME)
        super().__exit__()

    def nodes(self):
        running = Counter(pod["spec"]["nodeName"] for pod in self._running())
        return self.frozen or [
            self._entry(
                {"name": name}, usage=_usage(running[name] * self._per_pod + self.extra[name])
            )
            for name in self._scene.kubelets.machines
            if name not in self.missing
        ]

    def pods(self):
        names = (
            {key: pod["metadata"][key] for key in ("name", "namespace")} for pod in self._running()
        )
        return [self._entry(each, containers=[{"usage": _usage(self._per_pod)}]) for each in names]

    def _running(self):
        return [pod for pod in self._scene.all_pods() if is_ready(pod)]

    def _entry(self, metadata, **body):
        moment = timestamp(datetime.now(UTC) - self.age)
        return {"metadata": metadata, "timestamp": moment, "window": "1.003s"} | body


def _usage(millicores):
    return {"cpu": f"{millicores * 10**6}n", "memory": "1024Ki"}


class _Handler(http_server.Handler):
    def do_GET(self):
        api, path = self.server, self.path.partition("?")[0].removeprefix(f"/apis/{_API}")
        if not path:
            self._answer(200, kind="APIResourceList", groupVersion=_API, resources=[])
        elif path not in ("/nodes", "/pods"):
            self._answer(404, message="not found")
        elif api.is_down:
            self._answer(503, message="no scrape has worked")
        else:
            self._answer(200, metadata={}, items=api.nodes() if path == "/nodes" else api.pods())

    def _answer(self, status, **body):
        self.answer(status, json.dumps(body))
