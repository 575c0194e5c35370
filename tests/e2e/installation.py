"""Respread as users install it: the shipped manifests, and processes that use their account."""

import json
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from respread.sandbox.client import Client
from respread.sandbox.operator_process import OperatorProcess

ROOT = Path(__file__).parents[2]
NAMESPACE = "respread-system"


class Installation:
    def __init__(self, sandbox):
        self.plane = plane = sandbox.plane
        plane.kubectl("apply", "-k", ROOT / "manifests")
        self.token = self.new_token()
        self.kubeconfig = plane.write_kubeconfig("respread", {"token": self.token}, NAMESPACE)
        self.account = Client(f"https://127.0.0.1:{plane.port}", plane.certificate, self.token)
        self.started = []
        self._lines_read = {}

    def new_token(self, *flags):
        command = ("create", "token", "respread", "-n", NAMESPACE, "--duration=24h", *flags)
        return self.plane.kubectl(*command).strip()

    @property
    def running(self):
        return [each for each in self.started if each.process.poll() is None]

    @property
    def operator(self):
        (only,) = self.running
        return only

    def start(self, *flags, kubeconfig=None):
        self.started.append(OperatorProcess(self.plane, kubeconfig or self.kubeconfig, *flags))
        return self.started[-1].until_ready()

    def ensure_running(self):
        if not self.running:
            self.start()

    def stop_all(self):
        for operator in self.running:
            assert operator.stop() == 0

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
        """Every line has to be JSON, and none an error."""
        return [line for line in lines if json.loads(line)["level"] in ("error", "critical")]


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
