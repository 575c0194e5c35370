"""`-f` takes what people really have, and names what is wrong with the rest."""

import codecs
import json
import re
import resource
import subprocess
import sys

import pytest
import yaml

from respread.inputs import sources
from respread.sandbox import samples
from tests.support.snapshot_builder import ready


def node(name):
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
    status = ready() | {"allocatable": {"pods": "9"}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}


def objects(name="db"):
    owner = {
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "name": name,
        "uid": "1",
        "controller": True,
    }
    workload = samples.workload("StatefulSet", name, "shop", 2) | {"apiVersion": "apps/v1"}
    workload["metadata"]["uid"] = "1"
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "name": f"db-{n}",
                "namespace": "shop",
                "ownerReferences": [owner],
                "labels": None,
            },
            "spec": {"nodeName": "n1"},
        }
        for n in (0, 1)
    ]
    return json.loads(json.dumps([node("n1"), node("n2"), workload, *pods]))


def listed(items, kind="List", version="v1"):
    return {"apiVersion": version, "kind": kind, "items": items}


def bare(items):
    return [{k: v for k, v in each.items() if k not in ("kind", "apiVersion")} for each in items]


OBJECTS = objects()
YAML, JSON = yaml.dump(listed(OBJECTS)), json.dumps(listed(OBJECTS), indent=4)
LOGS = "\n==== START logs for container a ====\n{ not JSON\n==== END logs for container a ====\n"
TYPED = [
    listed(bare(OBJECTS[:2]), "NodeList"),
    listed(bare(OBJECTS[2:3]), "StatefulSetList", "apps/v1"),
    listed(bare(OBJECTS[3:]), "PodList"),
]
STRANGERS = "---\n---\n# nothing\n---\nkind: Pod\napiVersion: other.example.com/v1\n---\n7\n---\n"


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(YAML, id="YAML list"),
        pytest.param(JSON, id="JSON list"),
        pytest.param(json.dumps(OBJECTS), id="JSON array"),
        pytest.param(STRANGERS + yaml.dump_all(OBJECTS), id="documents"),
        pytest.param("\n---\n".join(map(json.dumps, OBJECTS)), id="JSON documents"),
        pytest.param(LOGS.join(map(json.dumps, TYPED)), id="cluster-info dump"),
        pytest.param(
            LOGS.join(map(json.dumps, TYPED)) + "\nCluster info dumped to standard output\n",
            id="with its closing sentence",
        ),
        pytest.param(
            LOGS.join(map(json.dumps, TYPED)).encode().replace(b"not JSON", b"\xff\x00"),
            id="with binary logs",
        ),
        pytest.param(JSON.replace('"replicas": 2', '"replicas": 2.0'), id="2.0 replicas"),
        pytest.param(JSON.replace('"uid": "1"', '"uid": ""'), id="no UIDs"),
        pytest.param(
            JSON.replace('"metadata": {', '"metadata": {"uid": "1",'), id="one UID for all"
        ),
        pytest.param(re.sub(r"'(2[0-9T:-]+Z)'", r"\1", YAML), id="unquoted times"),
        pytest.param(YAML.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(codecs.BOM_UTF8 + JSON.encode(), id="BOM"),
        pytest.param(JSON.encode("utf-16"), id="UTF-16"),
        pytest.param(YAML.encode("utf-16-be"), id="UTF-16 without a BOM"),
    ],
)
@pytest.mark.parametrize("path", ["dump", "-"])
def test_every_form_gives_the_same_findings(run, content, path):
    code, out, _ = run(content, "audit", "-f", path, "-o", "json")
    assert code == 1
    assert [each["id"] for each in json.loads(out)["findings"]] == [
        "all-on-one-node",
        "no-spread-rule",
    ]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("kind: Pod\nmetadata:\n  name: a\n labels: {}\n", "dump:4: broken YAML"),
        ('{\n"kind": "List",\n"items": [}', "dump:3: broken JSON"),
        (b"\x89PNG\r\n\x1a\n\x00\xff", "broken YAML"),
        ("a: 1\nb: \x07\n", "dump:2: broken YAML"),
        ("a: !!python/name:os.getcwd\n", "dump:1: broken YAML"),
        (BOMB, "its aliases expand too far"),
        ("a: &a [*a]\n", "its aliases expand too far"),
        ("a: " + "[" * 201 + "]" * 201, "nested too deeply"),
        ("a: " + "[" * 100_000, "nest"),
        ('{"a": ' + "[" * 100_000, "nested too deeply"),
        ("a: !!int ''\n", "dump:1: broken YAML"),
        (
            '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "uid": "1"}, "spec": '
            + "[" * 600
            + "]" * 600
            + "}",
            "nested too deeply",
        ),
        (YAML.partition("\nkind: List")[0], "cut short"),
        (yaml.dump_all([*OBJECTS[2:], listed([], "NodeList")]), "there is no node"),
        (yaml.dump(listed(OBJECTS[:2] + OBJECTS[3:4])), "no statefulsets in the input"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]\n", "its aliases expand too far"),
        ("==== START logs for " * 50_000, "these logs have no end"),
        (YAML + YAML, "apiVersion is there twice"),
        (YAML.replace("kind: List", "kind: LIST"), "the kind LIST is spelt List"),
        (YAML.replace("kind: Pod", "kind: pod", 1), "the kind pod is spelt Pod"),
        ("", "no nodes, pods or workloads"),
        (yaml.dump(listed(OBJECTS[2:])), "no nodes in the input"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_is_named_and_never_fine(run, content, complaint):
    code, _, err = run(content)
    assert (code, err.count("\n")) == (2, 1)
    assert complaint in err


def test_a_file_past_the_limit_is_refused(run, monkeypatch):
    monkeypatch.setattr(sources, "LARGEST_FILE", 100)
    assert "GiB is refused" in run(YAML)[2]


def test_pods_on_a_node_that_is_not_in_the_input_are_pointed_out(run):
    assert "Node n1: has pods, but is not in the input" in run(yaml.dump_all(OBJECTS[1:]))[1]


@pytest.mark.parametrize(
    "odd", [{"spec": {"taints": 7}}, {"spec": 7, "status": None}, {"metadata": {}}]
)
def test_an_unreadable_object_is_reported_and_the_rest_is_audited(run, odd):
    code, out, _ = run(yaml.dump_all([*OBJECTS, node("odd") | odd]))
    assert (code, "cannot be read: Node" in out, "all-on-one-node" in out) == (1, True, True)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (
            {"spec": {"namespaceSelector": {}, "spread": {"stabelFor": "1m"}}},
            "spec.spread.stabelFor: unknown field",
        ),
        (
            {"spec": {"namespace_selector": {}, "spread": {}}},
            "spec.namespace_selector: unknown field",
        ),
        (
            {"spec": {"namespaceSelector": {}, "spread": {"stablefor": None}}},
            "spec.spread.stablefor: unknown field",
        ),
        ({"spce": {}}, "spce: unknown field"),
    ],
)
def test_a_misspelt_policy_field_is_an_error(run, change, complaint):
    policy = samples.policy("mine", "shop", spread={}) | change
    code, _, err = run("# mine\n" + yaml.dump(policy), "plan", "--policy", "dump", "-f", "dump")
    assert (code, err) == (2, f"respread: dump:2: PlacementPolicy mine: {complaint}\n")


def test_object_text_cannot_inject_terminal_codes_or_markup(run):
    _, out, _ = run(json.dumps(objects("\x1b[2J[red]x\u202e")))
    assert "\\x1b[2J[red]x\\u202e" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal_unless_it_is_turned_off(run, monkeypatch, env, coloured):
    monkeypatch.delenv("NO_COLOR", raising=False)
    for name, value in ({"FORCE_COLOR": "1", "TERM": "xterm"} | env).items():
        monkeypatch.setenv(name, value)
    assert ("\x1b[" in run(YAML)[1]) == coloured


def test_an_unreadable_workload_is_never_fine(run):
    odd = OBJECTS[2] | {"spec": {"replicas": 2.5}}
    for command in (["audit"], ["plan"], ["plan", "--fail-each=node"], ["explain", "pod/db-0"]):
        code, out, _ = run(yaml.dump_all([*OBJECTS[:2], odd, OBJECTS[3]]), *command, "-f", "dump")
        assert (code > 0, "cannot be read: StatefulSet shop/db" in out) == (True, True)


def test_manifests_that_never_ran_give_no_findings_about_where_pods_are(run):
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": {"nodeName": "n1"}}
    pods = [pod | {"metadata": {"name": name, "labels": {"app": "db"}}} for name in "ab"]
    budget = samples.budget("db", "default", "db", minAvailable=2) | {"apiVersion": "policy/v1"}
    workload = samples.workload("Deployment", "db", "default", 2) | {"apiVersion": "apps/v1"}
    code, out, _ = run(yaml.dump_all([workload, budget, *pods]), "audit", "-f", "-", "-o", "json")
    assert (code, [each["id"] for each in json.loads(out)["findings"]]) == (2, ["no-spread-rule"])


@pytest.mark.skipif(sys.platform != "linux", reason="others do not enforce the cap")
def test_a_small_file_is_read_with_the_address_space_capped():
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))

    command = [sys.executable, "-m", "respread", "audit", "-f", "-"]
    result = subprocess.run(command, input=YAML, text=True, capture_output=True, preexec_fn=cap)
    assert (result.returncode, "all-on-one-node" in result.stdout) == (1, True)


def test_a_serving_workload_without_its_pods_is_never_fine(run):
    serving = OBJECTS[2] | {"status": {"readyReplicas": 2}}
    code, out, _ = run(yaml.dump_all([*OBJECTS[:2], serving, listed([], "PodList")]))
    assert (code, "shop/db: its pods are not in the input" in out) == (2, True)
