"""Respread as users install it: the shipped manifests, and processes that use their account."""

import json
import os
from contextlib import suppress

from prometheus_client.parser import text_string_to_metric_families

from respread.api.steering_policy import probe
from respread.sandbox.client import Client, RequestError
from respread.sandbox.operator_process import OperatorProcess
from respread.sandbox.samples import container
from respread.sandbox.waiting import wait_for
from tests.support.forked_cli import Fork
from tests.support.released_version import ROOT

NAMESPACE = "respread-system"


class ForkedOperator(OperatorProcess):
    def _start(self, group, arguments, env):
        self.log.touch()
        return Fork(arguments, env, [os.devnull, self.log, self.log], group.id)


class Installation:
    def __init__(self, sandbox, root, namespace=NAMESPACE, name="respread"):
        """With no root, it is installed already."""
        self.plane = plane = sandbox.plane
        self._namespace, self._name = namespace, name
        if root:
            plane.kubectl("apply", "-k", root / "manifests")
        if root == ROOT:
            self.steering("apply")
        # The tests start its processes themselves.
        plane.kubectl("scale", "-n", namespace, f"deployment/{name}", "--replicas=0")
        self.token = self.new_token()
        self.kubeconfig = plane.write_kubeconfig("respread", {"token": self.token}, namespace)
        self.account = Client(plane.server, plane.certificate, self.token)
        wait_for("the admission policy to take effect", self._is_held_to_its_job)
        self.started, self.past_namespaces = [], set()
        self._lines_read = {}

    def steering(self, verb):
        if version := self.plane.steering_version:
            self.plane.kubectl(verb, "-k", ROOT / "manifests/steering" / version)
            wait_for("the API server to see that", lambda: self._steers() == (verb == "apply"))

    def _steers(self):
        path = f"/apis/respread.io/v1alpha1/namespaces/{NAMESPACE}/podmoves?dryRun=All"
        with suppress(RequestError):
            return "annotations" in self.plane.client.request("POST", path, probe())["metadata"]
        return None

    def _is_held_to_its_job(self):
        """Tried on a pod, whose policy kubectl applies last."""
        client, spec = self.plane.client, {"containers": [container()]}
        wait_for("an account", lambda: client.find("ServiceAccount", "default", "default"))
        client.create(
            {"kind": "Pod", "metadata": {"name": "probe", "namespace": "default"}, "spec": spec}
        )
        try:
            self.account.patch("Pod", "probe", {"metadata": {"labels": {"a": "b"}}}, "default")
        except RequestError as error:
            return "Respread may" in str(error)
        finally:
            client.delete("Pod", "probe", "default")
        return False

    def new_token(self, *flags):
        command = ("create", "token", self._name, "-n", self._namespace, "--duration=24h", *flags)
        return self.plane.kubectl(*command).strip()

    @property
    def running(self):
        return [each for each in self.started if each.process.poll() is None]

    @property
    def operator(self):
        (only,) = self.running
        return only

    def start(self, *flags, **options):
        return self.launch(*flags, **options).until_ready()

    def launch(self, *flags, kubeconfig=None, **env):
        if not self.running:  # Spares the wait for the Lease of one that was killed.
            self.plane.client.delete("Lease", "respread", self._namespace)
        kubeconfig = kubeconfig or self.kubeconfig
        kind = OperatorProcess if "PYTHONPATH" in env else ForkedOperator
        self.started.append(kind(self.plane, kubeconfig, *flags, **env))
        return self.started[-1]

    def ensure_running(self):
        operator = self.operator if self.running else self.start()
        wait_for("it to lead", lambda: metric(operator, "respread_leader"))

    def stop_all(self):
        for operator in self.running:
            operator.stop()

    def kill_and_restart(self):
        self.operator.kill()
        return self.start()

    def new_log_lines(self):
        lines = []
        for operator in self.started:
            whole = operator.log.read_text().split("\n")[:-1]
            lines += whole[self._lines_read.get(operator.log, 0) :]
            self._lines_read[operator.log] = len(whole)
        return lines

    def problems_in(self, lines):
        """Every line has to be JSON, and none an error of our code or our handlers."""
        ours = (
            e
            for e in map(json.loads, lines)
            if e["logger"].startswith(("respread", "kopf.objects"))
        )
        return [entry for entry in ours if entry["level"] in ("error", "critical")]


def samples_of(operator):
    families = text_string_to_metric_families(operator.page("/metrics"))
    return [sample for family in families for sample in family.samples]


def metric(operator, name, **labels):
    """The sum of the matching series, or None if there is none."""
    values = [
        sample.value
        for sample in samples_of(operator)
        if sample.name == name and labels.items() <= sample.labels.items()
    ]
    return sum(values) if values else None
