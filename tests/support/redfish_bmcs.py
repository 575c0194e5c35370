"""BMCs on loopback: sushy-tools' Redfish emulator, and one that misbehaves to order."""

import json
import ssl
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import bcrypt
import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from respread.sandbox.processes import free_port
from respread.sandbox.waiting import wait_for
from tests.support import http_server
from tests.support.power_outlets import PASSWORD

LOGIN = {"username": "fencer", "password": PASSWORD}


def set_power(kubelets, is_on, node="n1"):
    """A boot cures whatever had cut it off."""
    if not is_on:
        kubelets.power_off(node)
    elif not kubelets.machines[node].powered:
        kubelets.reconnect(node)
        kubelets.power_on(node)


def assert_no_password_in_sight(cluster):
    seen = [cluster.client.all(kind) for kind in ("Event", "NodeFailover", "PlacementPolicy")]
    seen += [each.log.read_text() for each in cluster.installation.started]
    assert PASSWORD not in json.dumps(seen)


def self_signed(path):
    """As from the factory: for another name, and expired. The file holds its key too."""
    key, name = rsa.generate_private_key(65537, 2048), x509.Name.from_rfc4514_string("CN=idrac")
    years = (datetime(year, 1, 1, tzinfo=UTC) for year in (2010, 2020))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *years)
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


class Emulator:
    """Its one system is wired to n1's power."""

    def __init__(self, scene, home):
        plane, machine = scene.plane, scene.kubelets.machines["n1"]
        hashed = bcrypt.hashpw(PASSWORD.encode(), bcrypt.gensalt(4)).decode()
        (home / "users").write_text(f"fencer:{hashed}\n")
        settings = {
            "FAKE_SYSTEMS": [
                {"uuid": machine.system_uuid, "name": "n1", "power_state": "On", "nics": []}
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

    @contextmanager
    def wired(self, kubelets):
        """Meanwhile the machine stops and boots as its power goes and comes."""

        def follow():
            while not unplugged.wait(0.2):
                if (power := self.power()) in ("On", "Off"):
                    set_power(kubelets, power == "On")

        unplugged, thread = threading.Event(), threading.Thread(target=follow)
        thread.start()
        try:
            yield
        finally:
            unplugged.set()
            thread.join()

    def commands(self):
        return self._log.read_text().count("POST /redfish")


class Misbehaving(http_server.Server):
    """Takes every command and stays on, unless it is told to answer otherwise."""

    def __init__(self, uuid, certificate=None, only_cipher=None):
        super().__init__(_Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            if only_cipher:
                context.maximum_version = ssl.TLSVersion.TLSv1_2
                context.set_ciphers(only_cipher)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        reset = {"#ComputerSystem.Reset": {"target": "/reset"}}
        self.system = {"UUID": uuid, "PowerState": "On", "Actions": reset}
        self.answer = lambda: (200, {}, json.dumps(self.system))
        self.on_reset = lambda reset_type: (204, "")
        self.requests, self.closing = [], threading.Event()
        self.address = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}/system"
        self.secret = LOGIN | {"address": self.address, "insecure": "true"}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def follow(self, machine):
        """Report its true power: a BMC that says Off while its node is up is not believed."""

        def answer():
            power = {"PowerState": "On" if machine.powered else "Off"}
            return 200, {}, json.dumps(self.system | power)

        self.answer = answer

    def commands(self):
        return self.requests.count("POST")

    def __exit__(self, *_):
        self.closing.set()
        super().__exit__()


class _Handler(http_server.Handler):
    def do_GET(self):
        self.server.requests.append("GET")
        status, headers, body = self.server.answer()
        self.answer(status, body, headers)

    def do_POST(self):
        self.server.requests.append("POST")
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.answer(*self.server.on_reset(body["ResetType"]))
