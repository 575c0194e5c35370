"""A real admission webhook on loopback, which is slow, hangs or refuses to order."""

import base64
import itertools
import json
import threading

from respread.sandbox.control_plane import OPERATOR_ACCOUNT
from respread.sandbox.waiting import wait_for
from tests.support import http_server
from tests.support.api_proxy import serving_tls

_numbers = itertools.count(1)


class Webhook(http_server.Server):
    """Sees the operator's requests, as the API server hands them on."""

    request_queue_size = 128

    def __init__(self, scene, resource, operations, review, mutating=False, **settings):
        super().__init__(_Handler)
        self.socket = serving_tls(scene.plane).wrap_socket(self.socket, server_side=True)
        self.review, self.requests, self.open = review, [], threading.Event()
        self.is_called = False
        self._scene, self._name = scene, f"hook-{next(_numbers)}"
        self._kind = f"{'Mutating' if mutating else 'Validating'}WebhookConfiguration"
        threading.Thread(target=self.serve_forever, daemon=True).start()
        self._register(resource, operations, settings)

    def _register(self, resource, operations, settings):
        scene, everywhere = self._scene, {"apiGroups": ["*"], "apiVersions": ["*"]}
        ours = f"request.userInfo.username == '{OPERATOR_ACCOUNT}'"
        hook = {
            "name": "hook.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": {
                "url": f"https://127.0.0.1:{self.server_port}",
                "caBundle": base64.b64encode(scene.plane.certificate.read_bytes()).decode(),
            },
            "rules": [
                everywhere | {"resources": [resource], "operations": operations},
                everywhere | {"resources": ["configmaps"], "operations": ["CREATE"]},
            ],
            "matchConditions": [{"name": "ours", "expression": f"{ours} || request.dryRun"}],
        }
        scene.create_global(self._kind, self._name, webhooks=[hook | settings])
        path = f"/api/v1/namespaces/{scene.namespace}/configmaps?dryRun=All"
        probe = {"metadata": {"name": "probe"}}
        wait_for(
            "the webhook", lambda: scene.client.request("POST", path, probe) and self.is_called
        )

    def __exit__(self, *_):
        self.open.set()
        self._scene.client.delete(self._kind, self._name)
        super().__exit__()


def hang(hook, request):
    hook.open.wait()


def refuse(hook, request, code=403):
    return {"allowed": False, "status": {"code": code, "message": "not on my watch"}}


def only_in(namespace, review):
    return lambda hook, request: (
        review(hook, request) if request["namespace"] == namespace else None
    )


class _Handler(http_server.Handler):
    def do_POST(self):
        hook, review = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request, verdict = review.pop("request"), None
        hook.is_called = True
        if not request["dryRun"] and not hook.open.is_set():
            hook.requests.append(request)
            verdict = hook.review(hook, request)
        response = {"uid": request["uid"], "allowed": True} | (verdict or {})
        self.answer(200, json.dumps(review | {"response": response}))
