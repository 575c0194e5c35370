"""`status`, `explain` and `plan -n`, with no more than the reader's role."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from respread.sandbox.waiting import wait_for
from tests.support.accounts import account, tenant
from tests.support.outage_helpers import Outages
from tests.support.snapshot_builder import World


@pytest.fixture
def ask(cluster):
    binding = "clusterrolebinding", cluster.namespace, "--clusterrole=respread-reader"
    flag = f"--kubeconfig={account(cluster, 'reader', *binding)}"
    env = cluster.plane.environment() | {"COLUMNS": "80"}
    return lambda *arguments: cluster.respread(*arguments, flag, env=env)


def test_status_leads_from_trouble_to_its_cause_and_cure(cluster, ask):
    cluster.nodes(4)
    outage = Outages(cluster)
    outage.stateful_set()
    cluster.deploy("web", [0, 2, 0, 0])
    cluster.budget("web", minAvailable=2)
    failover = {"after": "1s", "workloads": ["StatefulSet"]}
    cluster.spread(workloads=["Deployment", "StatefulSet"], policy={"failover": failover})
    outage.fail()
    outage.until(waitingFor="NoProof")
    cluster.until_held("web", "BlockedByBudget")

    screen = ask("status")

    print(screen.stdout)
    lines = screen.stdout.splitlines()
    assert (screen.returncode, max(map(len, lines)) <= 80, len(lines) <= 24) == (1, True, True)
    first, second, *_ = (shlex.split(line)[2:] for line in lines if line.startswith("  $ respread"))
    assert first == ["confirm-off", "n1"]
    explained = ask(*second)
    print(explained.stdout)
    assert "PodDisruptionBudget web allows no" in " ".join(explained.stdout.split())
    assert "may be wrong" not in explained.stdout

    assert cluster.respread(*first, "--yes").returncode == 0
    cluster.client.delete("PodDisruptionBudget", "web", cluster.namespace)
    outage.until_fates(**{"db-0": "Running"})
    cluster.until_balanced(workloads=2)
    wait_for("all to be up", lambda: cluster.condition("Available")["status"] == "True")
    report = ask("status", "-o", "json")
    assert (report.returncode, json.loads(report.stdout)["needsAPerson"]) == (0, False)
    assert [
        move["outcome"]
        for move in json.loads(ask("explain", "deploy/web", "-ojson").stdout)["moves"]
    ] == ["Improved"]
    assert json.loads(ask("audit", "-o", "json").stdout)["skipped"] == []


def test_status_is_not_green_without_a_leader_or_the_right_to_look(stage):
    result = stage.respread("status")
    assert (result.returncode, "has been no leader" in result.stdout) == (1, True)
    result = stage.respread("status", "--kubeconfig", tenant(stage))
    assert (result.returncode, "respread-reader" in result.stderr) == (2, True)


def test_plan_for_one_namespace_and_explain_from_a_dump(cluster, ask, tmp_path):
    cluster.nodes(2)
    for each in (cluster, cluster.neighbour()):
        each.deploy("web", [2, 0])
    cluster.spread(policy={"mode": "Observe"})
    cluster.until_held("web", "Observing")
    plan = json.loads(ask("plan", "-n", cluster.namespace, "-o", "json").stdout)
    assert [move["namespace"] for move in plan["moves"]] == [cluster.namespace]

    kinds = "nodes,namespaces,pods,deployments,replicasets,placementpolicies"
    (dump := tmp_path / "dump.yaml").write_text(cluster.plane.kubectl("get", kinds, "-A", "-oyaml"))
    assert "give -n" in ask("explain", "deploy/web", "-f", dump).stderr
    live, filed = (
        json.loads(ask("explain", "deploy/web", "-n", cluster.namespace, "-ojson", *more).stdout)
        for more in ([], ["-f", dump])
    )
    assert (filed["reason"], filed["message"]) == ("Observing", live["message"])
    assert {
        "kind": "PodDisruptionBudget",
        "reason": "no poddisruptionbudgets in the input",
    } in filed["skipped"]


def test_completion_in_bash():
    script = (
        "source <(respread completion bash); COMP_WORDS=(respread exp); COMP_CWORD=1;"
        '_respread_completion respread; echo "${COMPREPLY[@]}"'
    )
    env = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin"}
    assert subprocess.check_output(["bash", "-c", script], env=env, text=True) == "explain\n"


def test_a_name_that_the_terminal_cannot_show_is_spelt_out():
    world = World(nodes=1)
    world.pod("zoë", "n1")
    dump = json.dumps(world.dump())
    command = [sys.executable, "-m", "respread", "explain", "po/zoë", "-f", "-"]
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert r"Pod shop/zo\xeb" in subprocess.check_output(command, input=dump, env=env, text=True)
