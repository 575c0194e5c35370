"""BMCs on loopback: sushy-tools' Redfish emulator, and one that misbehaves to order."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import bcrypt
import urllib3

from respread.sandbox.processes import free_port
from respread.sandbox.waiting import wait_for

PASSWORD = "hush-7f3a"
LOGIN = {"username": "fencer", "password": PASSWORD}


class Emulator:
    """Its one system is wired to n1's power."""

    def __init__(self, scene, home, power="On"):
        plane, machine = scene.plane, scene.kubelets.machines["n1"]
        hashed = bcrypt.hashpw(PASSWORD.encode(), bcrypt.gensalt(4)).decode()
        (home / "users").write_text(f"fencer:{hashed}\n")
        settings = {
            "FAKE_SYSTEMS": [
                {"uuid": machine.system_uuid, "name": "n1", "power_state": power, "nics": []}
            ],
            "STATE_DIR": str(home),
            "AUTH_FILE": str(home / "users"),
            "SSL_CERT": str(plane.certificate),
            "SSL_KEY": str(plane.certificate.with_suffix(".key")),
        }
        (home / "config").write_text(
            "".join(f"SUSHY_EMULATOR_{k} = {v!r}\n" for k, v in settings.items())
        )
        port, program = free_port(), Path(sys.executable).with_name("sushy-emulator")
        command = [
            program,
            "--fake",
            "--interface=127.0.0.1",
            f"--port={port}",
            f"--config={home / 'config'}",
        ]
        self._log = home / "log"
        self.process = plane.group.start(command, self._log)
        self._system = f"https://127.0.0.1:{port}/redfish/v1/Systems/{machine.system_uuid}"
        login = urllib3.make_headers(basic_auth=f"fencer:{PASSWORD}")
        self._pool = urllib3.PoolManager(
            ca_certs=str(plane.certificate), headers=login, retries=False
        )
        self.secret = LOGIN | {
            "address": f"https://127.0.0.1:{port}",
            "ca.crt": plane.certificate.read_text(),
        }
        wait_for("the emulator", self.power)
        machine.has_power = lambda: self.power() != "Off"

    def power(self):
        try:
            return self._pool.request("GET", self._system).json()["PowerState"]
        except urllib3.exceptions.HTTPError:
            return None

    def commands(self):
        return self._log.read_text().count("POST /redfish")


class Misbehaving(ThreadingHTTPServer):
    """Takes every command and stays on, unless it is told to answer otherwise."""

    def __init__(self, uuid):
        super().__init__(("127.0.0.1", 0), _Handler)
        reset = {"#ComputerSystem.Reset": {"target": "/reset"}}
        self.system = {"UUID": uuid, "PowerState": "On", "Actions": reset}
        self.answer = lambda: (200, {}, json.dumps(self.system))
        self.requests, self.closing = [], threading.Event()
        self.address = f"http://127.0.0.1:{self.server_port}/system"
        self.secret = LOGIN | {"address": self.address, "insecure": "true"}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def commands(self):
        return self.requests.count("POST")

    def handle_error(self, *_):
        """The operator hangs up on slow answers."""

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append("GET")
        self._send(*self.server.answer())

    def do_POST(self):
        self.server.requests.append("POST")
        self.rfile.read(int(self.headers["Content-Length"]))
        self._send(204, {}, "")

    def _send(self, status, headers, body):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
