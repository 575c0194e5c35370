"""Programs written against the release keep working. Seen from outside, as they see it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from respread.sandbox import samples
from respread.sandbox.waiting import wait_for
from tests.support.installation import samples_of

PROMISED = yaml.safe_load(Path(__file__).with_name("interface.yaml").read_text())


def run(program, *arguments):
    command = [Path(sys.executable).with_name(program), *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("program", PROMISED["entryPoints"])
def test_entry_points(program):
    assert ", version " in run(program, "--version").stdout
    assert run(program, "no-such-command").returncode == 2


def test_the_function_behind_the_entry_points():
    code = "from respread.cli.main import main; main()"
    assert "audit" in run("python", "-c", code, "--help").stdout


@pytest.mark.parametrize(("command", "promised"), PROMISED["commands"].items())
def test_commands_and_flags(command, promised):
    result = run("respread", *command.split(), "--help")
    shown = " ".join(result.stdout.split())
    assert (result.returncode, [each for each in promised if each not in shown]) == (0, [])


def lacking(promised, found, path=""):
    """A list has to have an entry with all that is promised."""
    if type(promised) is not type(found) or found == []:
        return [path]
    if isinstance(promised, list):
        return min((lacking(promised[0], each, f"{path}[]") for each in found), key=len)
    if isinstance(promised, dict):
        keys = promised.items()
        return [gap for key, each in keys for gap in lacking(each, found.get(key), f"{path}.{key}")]
    return []


def test_json_keys_and_exit_codes(cluster, outage, tmp_path):
    def code(*arguments):
        return cluster.respread(*arguments).returncode

    assert [code(each) for each in ("audit", "plan", "cleanup", "fence-check")] == [0, 0, 0, 1]
    outage.stateful_set()
    cluster.lone_pod("alone", "n1")
    cluster.deploy("web", [0, 2, 0], containers=[samples.container(cpu="100m")])
    cluster.spread(policy={"mode": "Observe"}, load={})
    cluster.until_held("web", "Observing")
    kinds = "nodes,pods,deployments,replicasets,statefulsets,placementpolicies"
    dump = json.loads(cluster.plane.kubectl("get", kinds, "-A", "-o=json"))
    dump["items"].append({"apiVersion": "v1", "kind": "Node", "metadata": {}, "spec": 7})
    (file := tmp_path / "dump.json").write_text(json.dumps(dump))

    audit = cluster.respread("audit", "-f", file, "-o", "json")
    plan = cluster.respread("plan", "-f", file, "-o", "json", "--fail-node", "n1")

    results = {
        "audit": audit,
        "plan": plan,
        "failEach": cluster.respread("plan", "-f", file, "-o", "json", "--fail-each", "node"),
        "status": cluster.respread("status", "-o", "json"),
        "explain": cluster.respread("explain", "deploy/web", "-f", file, "-o", "json"),
    }
    reports = {name: json.loads(result.stdout) for name, result in results.items()}
    assert lacking(PROMISED["json"], reports) == []
    assert (audit.returncode, code("plan"), code("plan", "--fail-node", "n1")) == (1, 0, 0)
    assert code("audit", "-f", tmp_path / "none") == code("plan", "--fail-node", "none") == 2
    assert code("confirm-off", "n1", "--yes") == code("fence-check", "none") == 2


def test_routes_and_metrics(cluster, outage):
    operator, seen = cluster.installation.operator, []

    def scrape_once_there_is(*names):
        wait_for(f"{names}", lambda: all(cluster.metric(f"respread_{name}") for name in names))
        seen.extend(samples_of(operator))

    assert all(operator.page(route) for route in PROMISED["routes"])
    outage.stateful_set()
    cluster.nodes({"taints": [{"key": "gpu", "effect": "NoSchedule"}]})
    cluster.daemon_set("agent")
    cluster.deploy("router", [0, 2, 0, 0], affinity=samples.kept_apart("router", required=True))
    cluster.spread("watching", policy={"mode": "Observe", "coverage": {}})
    cluster.until_held("router", "Observing", "watching")
    scrape_once_there_is("coverage_gaps", "workload_skew")
    for node in ("n2", "n3"):
        cluster.edit_node(node, unschedulable=True)
    outage.policy(fencing={"redfish": {}})
    outage.fail(by="disconnect")
    outage.until_obstacle("gave up after 3 attempts")
    scrape_once_there_is("fencing_failed", "stranded_workloads")
    outage.confirm()
    scrape_once_there_is("stalled_workloads")
    cluster.kubelets.reconnect("n1")
    scrape_once_there_is("false_proof")

    labels = {sample.name: set(sample.labels) for sample in seen}
    assert {name: labels.get(name) for name in PROMISED["metrics"]} == {
        name: set(promised) for name, promised in PROMISED["metrics"].items()
    }
    for label, values in PROMISED["labelValues"].items():
        assert set(values) <= {sample.labels.get(label) for sample in seen}
    page = operator.page("/metrics")
    assert [name for name in PROMISED["metricNames"] if f"# TYPE {name} " not in page] == []
