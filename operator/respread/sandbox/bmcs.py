"""A Redfish BMC on loopback for each simulated machine, so that fencing can be tried out."""

import json
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from respread.sandbox.client import Object
from respread.sandbox.kubelets import Kubelets

_SYSTEMS = "/redfish/v1/Systems/"
_BOOT_SECONDS = 20


class Bmcs(ThreadingHTTPServer):
    """One server with a Redfish system for each machine. It accepts any password."""

    def __init__(self, kubelets: Kubelets) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.kubelets = kubelets
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def secret(self, node: str, namespace: str) -> Object:
        address = f"http://127.0.0.1:{self.server_port}{_SYSTEMS}{node}"
        keys = {"address": address, "username": "fencer", "password": "any", "insecure": "true"}
        metadata = {"name": f"bmc-{node}", "namespace": namespace}
        return {"kind": "Secret", "metadata": metadata, "stringData": keys}


class _Handler(BaseHTTPRequestHandler):
    server: Bmcs

    def do_GET(self) -> None:
        if machine := self.server.kubelets.machines.get(self._node):
            reset = {"#ComputerSystem.Reset": {"target": f"{_SYSTEMS}{machine.name}/Reset"}}
            power = "On" if machine.powered else "Off"
            self._answer({"UUID": machine.system_uuid, "PowerState": power, "Actions": reset})
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        kubelets = self.server.kubelets
        if json.loads(self.rfile.read(int(self.headers["Content-Length"])))["ResetType"] == "On":
            kubelets.disconnect(self._node)
            kubelets.power_on(self._node)
            # The kubelet reports once the machine has booted, which also cures a cut network.
            boot = threading.Timer(_BOOT_SECONDS, kubelets.reconnect, [self._node])
            boot.daemon = True
            boot.start()
        else:
            kubelets.power_off(self._node)
        self._answer({})

    def log_message(self, *_: object) -> None:
        return

    @property
    def _node(self) -> str:
        return self.path.removeprefix(_SYSTEMS).partition("/")[0]

    def _answer(self, body: Object) -> None:
        self.send_response(HTTPStatus.OK)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
