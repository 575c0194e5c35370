"""Real etcd, kube-apiserver, kube-controller-manager and kube-scheduler, on loopback."""

import json
import os
import secrets
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from respread.messages import RespreadError
from respread.sandbox.client import Client, RequestError
from respread.sandbox.processes import Process, ProcessGroup, free_port
from respread.sandbox.timers import Timers
from respread.sandbox.waiting import wait_for

OPERATOR_ACCOUNT = "system:serviceaccount:respread-system:respread"

_BETA_FLAGS = (
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
)
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived", "ResponseStarted"],
    "rules": [
        {
            "level": "Metadata",
            "users": [OPERATOR_ACCOUNT],
            "verbs": ["create", "update", "patch", "delete", "deletecollection"],
        }
    ],
}


class ControlPlane:
    def __init__(
        self,
        programs: Path,
        home: Path,
        group: ProcessGroup,
        version: str,
        timers: Timers,
        address: tuple[str, int] | None = None,
    ) -> None:
        self.programs, self.home, self.group, self._timers = programs, home, group, timers
        minor = int(version.split(".")[1])
        self.steering_version = None if minor < 34 else "v1beta1" if minor < 36 else "v1"
        """The API version in which this control plane serves MutatingAdmissionPolicies, if it
        does."""
        self._host, self.port = address or ("127.0.0.1", free_port())
        self.server = f"https://{self._host}:{self.port}"
        self.certificate = home / "certs" / "apiserver.crt"
        self.audit_log = home / "audit.log"
        self.token = secrets.token_hex()
        self.etcd_url = f"http://127.0.0.1:{free_port()}"
        self._running: dict[str, Process] = {}
        self.client = Client(self.server, self.certificate, self.token)
        self.kubeconfig = self.write_kubeconfig("admin", {"token": self.token})

    def start_api(self) -> None:
        key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        (self.home / "accounts.key").write_bytes(key)
        (self.home / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        (self.home / "audit.json").write_text(json.dumps(_AUDIT_POLICY))
        self._start_etcd()
        self._start_api_server()

    def start_controllers(self) -> None:
        shared = (
            f"--kubeconfig={self.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            *self._timers.client_flags,
        )
        self._start("kube-scheduler", *shared)
        self._start(
            "kube-controller-manager",
            *shared,
            f"--flex-volume-plugin-dir={self.home / 'plugins'}",
            f"--root-ca-file={self.certificate}",
            *self._timers.controller_flags,
        )

    @contextmanager
    def scheduler_paused(self) -> Iterator[None]:
        self._running["kube-scheduler"].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._running["kube-scheduler"].send_signal(signal.SIGCONT)

    @contextmanager
    def api_server_down(self) -> Iterator[None]:
        """The scheduler and the controllers restart as well, as real ones do when they lose their
        Leases. Left running, they would see heartbeats late, and call healthy nodes dead."""
        for program in ("kube-scheduler", "kube-controller-manager", "kube-apiserver"):
            process = self._running.pop(program)
            process.kill()
            process.wait()
        try:
            yield
        finally:
            self._start_api_server()
            self.start_controllers()

    def kubectl(self, *arguments: str | Path) -> str:
        command = [self.programs / "kubectl", *arguments]
        result = subprocess.run(command, env=self.environment(), capture_output=True, text=True)
        if result.returncode:
            raise RespreadError(result.stderr.strip())
        return result.stdout

    def environment(self) -> dict[str, str]:
        """This process's environment, changed so that kubectl and respread use this cluster and not
        the user's kubeconfig, kuberc or kubectl cache."""
        return os.environ | {
            "PATH": f"{self.programs}{os.pathsep}{os.environ.get('PATH', '')}",
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.home / "kubectl-cache"),
            "KUBERC": "off",
            "no_proxy": self._host,
            "NO_PROXY": self._host,
        }

    def write_kubeconfig(
        self, name: str, user: dict[str, str], namespace: str = "default", server: str | None = None
    ) -> Path:
        cluster = {"server": server or self.server, "certificate-authority": str(self.certificate)}
        context = {"cluster": "sandbox", "user": name, "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": "sandbox", "context": context}],
            "current-context": "sandbox",
        }
        path = self.home / f"{name}.kubeconfig"
        path.write_text(json.dumps(config))
        return path

    def _start_etcd(self) -> None:
        peer_url = f"http://127.0.0.1:{free_port()}"
        self._start(
            "etcd",
            f"--data-dir={self.home / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            f"--quota-backend-bytes={8 << 30}",
            "--unsafe-no-fsync",
        )

    def _start_api_server(self) -> None:
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self.etcd_url}",
            f"--bind-address={self._host}",
            f"--advertise-address={self._host}",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--cert-dir={self.certificate.parent}",
            f"--token-auth-file={self.home / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            "--kubelet-preferred-address-types=InternalIP",
            "--enable-priority-and-fairness=false",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            "--service-account-issuer=https://sandbox.invalid",
            f"--service-account-key-file={self.home / 'accounts.key'}",
            f"--service-account-signing-key-file={self.home / 'accounts.key'}",
            f"--audit-policy-file={self.home / 'audit.json'}",
            f"--audit-log-path={self.audit_log}",
            *self._timers.api_server_flags,
            *(_BETA_FLAGS if self.steering_version == "v1beta1" else ()),
        )
        wait_for("the API server", self._is_ready, seconds=300)

    def _start(self, program: str, *flags: str) -> None:
        # An empty environment, or a proxy setting or an ETCD_* variable would reach them.
        env = {"ETCD_UNSUPPORTED_ARCH": "arm64", "GOGC": os.environ.get("GOGC", "100")}
        log = self.home / f"{program}.log"
        self._running[program] = self.group.start([self.programs / program, *flags], log, env)

    def _is_ready(self) -> bool:
        for program, process in self._running.items():
            if process.poll() is not None:
                lines = (self.home / f"{program}.log").read_text().strip().splitlines()
                raise RespreadError(f"{program} stopped: {lines[-1] if lines else 'no output'}")
        try:
            return self.certificate.exists() and bool(self.client.request("GET", "/readyz"))
        except RequestError:
            return False
