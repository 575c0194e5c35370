"""`-f` takes what people really have, and names what is wrong with the rest."""

import codecs
import gc
import io
import json
import re
import sys

import pytest
import yaml

from respread.cli.main import main
from respread.inputs import files
from respread.sandbox import samples
from tests.unit.world import ready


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


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def command(content, *arguments):
        content = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "dump").write_bytes(content)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        monkeypatch.setattr(sys, "argv", ["respread", *(arguments or ("audit", "-f", "dump"))])
        with pytest.raises(SystemExit) as exited:
            main()
        return exited.value.code or 0, *capsys.readouterr()

    yield command
    gc.enable()


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(YAML, id="YAML list"),
        pytest.param(JSON, id="JSON list"),
        pytest.param(json.dumps(OBJECTS), id="JSON array"),
        pytest.param(STRANGERS + yaml.dump_all(OBJECTS), id="documents"),
        pytest.param("\n---\n".join(map(json.dumps, OBJECTS)), id="JSON documents"),
        pytest.param(LOGS.join(map(json.dumps, TYPED)), id="cluster-info dump"),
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
        (b"kind: Pod\nname: \xff\n", "dump:2: not text"),
        ("a: 1\nb: \x07\n", "dump:2: broken YAML"),
        ("a: !!python/name:os.getcwd\n", "dump:1: broken YAML"),
        (BOMB, "its aliases expand too far"),
        ("a: &a [*a]\n", "its aliases expand too far"),
        ("a: " + "[" * 201 + "]" * 201, "nested too deeply"),
        ("a: " + "[" * 100_000, "nest"),
        ('{"a": ' + "[" * 100_000, "nested too deeply"),
        ("a: !!int ''\n", "dump:1: broken YAML"),
        (
            '{"apiVersion": "v1", "kind": "Pod", "a": ' + "[" * 600 + "]" * 600 + "}",
            "nested too deeply",
        ),
        (YAML.partition("\nkind: List")[0], "cut short"),
        (yaml.dump_all([*OBJECTS[2:], listed([], "NodeList")]), "there is no node"),
        (yaml.dump(listed(OBJECTS[:2] + OBJECTS[3:])), "no statefulsets in the input"),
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
    monkeypatch.setattr(files, "LARGEST_FILE", 100)
    assert "is read up to" in run(YAML)[2]


def test_pods_on_a_node_that_is_not_in_the_input_are_pointed_out(run):
    assert "Node n1: has pods, but is not in the input" in run(yaml.dump_all(OBJECTS[1:]))[1]


def test_an_unreadable_object_is_reported_and_the_rest_is_audited(run):
    code, out, _ = run(yaml.dump_all([*OBJECTS, node("odd") | {"spec": {"taints": 7}}]))
    assert (code, "cannot be read: Node odd" in out, "all-on-one-node" in out) == (1, True, True)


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
