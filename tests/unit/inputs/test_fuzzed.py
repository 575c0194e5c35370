"""Whatever is done to a file, a command gives a result or a refusal, and never a traceback."""

import json
import os
import random

import pytest
import yaml

from respread.meta import HOSTNAME, ZONE
from respread.sandbox.samples import container, kept_apart
from respread.state import kinds
from tests.support.cluster_dumps import as_tar, as_zip, support_bundle
from tests.support.snapshot_builder import NOW, World, hard_spread, owned_by, ready

SEEDS = range(*map(int, os.environ.get("FUZZ_SEEDS", "0:40").split(":")))
COMMANDS = (
    ["audit", "--fail-on=info"],
    ["plan"],
    ["plan", "--fail-node=n1", "-o", "json"],
    ["plan", "--fail-each=zone"],
    ["explain", "deployment/web"],
)
LAST_SECOND, FIRST_SECOND = "9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00+23:00"
ODD = [
    *(None, True, 0, -1, 2**31 - 1, 2**63, 10**400, 1e308, 2.0, float("nan")),
    *("", " ", "\ud800", "\x00", "9" * 5000, "1e999", "%", "-5%", "²", LAST_SECOND, FIRST_SECOND),
    *([], [None], [[]], [{}], {}, {"": {}}, {"a": "\ud800"}),
]


def eventful_cluster():
    world = World()
    for name, zone in (("n1", "a"), ("n2", "b"), ("n3", "b")):
        world.node(name, zone, status=ready("Unknown", NOW) if name == "n3" else None)
    world.deploy("web", [2, 0, 0], containers=[container(cpu="1")])
    world.deploy("api", [2, 0, 0], topologySpreadConstraints=hard_spread("api", ZONE))
    world.deploy("router", [0, 2, 0], affinity=kept_apart("router", required=True))
    data = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    world.deploy("db", [0, 0, 1], "StatefulSet", volumes=[data])
    world.put(kinds.PVC, "data", spec={"volumeName": "data", "accessModes": ["ReadWriteOnce"]})
    world.put(kinds.PV, "data", {"namespace": ""}, spec={"csi": {"driver": "d"}})
    vmi = world.put(kinds.VMI, "vm", status={"phase": "Running", "nodeName": "n1"})
    launcher = {"labels": {"kubevirt.io": "virt-launcher"}}
    world.pod("launcher", "n1", launcher | owned_by(kinds.VMI.name, vmi, "kubevirt.io/v1"))
    world.pod("agent", "n1", owned_by("DaemonSet", world.put(kinds.DAEMON_SET, "agent")))
    selector = {"matchLabels": {"app": "router"}}
    world.put(kinds.PDB, "router", spec={"selector": selector}, status={"observedGeneration": 1})
    spread = {"goals": [{"topologyKey": HOSTNAME}], "load": {}, "stableFor": "1s"}
    world.policy(spread=spread, failover={"workloads": ["StatefulSet"]}, coverage={})
    # In the past, so that the workloads are quiet enough to move.
    return json.loads(json.dumps(world.dump()).replace('"20', '"19'))


def places_in(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places_in(value[key])


def assert_no_traceback(run, content, commands=COMMANDS):
    for command in commands:
        code, out, err = run(content, *command, "-f", "dump")
        assert code in (0, 1, 2)
        assert out or err.startswith("respread: ")


@pytest.mark.parametrize("seed", SEEDS)
def test_odd_values(run, seed):
    dice, objects = random.Random(seed), eventful_cluster()
    for holder, key in dice.sample(list(places_in(objects)), dice.choice([1, 4])):
        holder[key] = dice.choice(ODD)
    assert_no_traceback(run, json.dumps({"kind": "List", "items": objects}))


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_bytes(run, seed):
    dice, objects = random.Random(seed), eventful_cluster()
    forms = (
        lambda: yaml.dump_all(objects[:6]).encode(),
        lambda: json.dumps({"kind": "List", "items": objects}).encode(),
        lambda: as_tar(support_bundle(objects[:8]), dice.choice(["", "gz", "xz", "bz2"])),
        lambda: as_zip(support_bundle(objects[:8])),
    )
    content = bytearray(dice.choice(forms)())
    for _ in range(dice.choice([1, 3, 10])):
        at = dice.randrange(len(content))
        noise = dice.choice(
            [dice.randbytes(1), dice.choice([b"&a ", b"*a", b"!!", b"\n? ", b"<<: "])]
        )
        content[at : at + dice.choice([0, len(noise), len(noise)])] = noise
    assert_no_traceback(run, bytes(content), COMMANDS[:1])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("1929-12-31T12:00:00Z", LAST_SECOND),
        ("1929-12-31T12:00:00Z", FIRST_SECOND),
        ("1930-01-01T12:00:00Z", LAST_SECOND),
        ('"replicas"', '"minReadySeconds": 2147483647, "replicas"'),
        ('"replicas": 2', '"replicas": 2147483647'),
        ('"terminationGracePeriodSeconds": 1', f'"terminationGracePeriodSeconds": {2**63 - 1}'),
        ('"web"', '"\\ud800"'),
        ('"n1"', '"\\ud800"'),
    ],
)
@pytest.mark.parametrize("form", ['{"kind": "List", "items": %s}', "%s", "# YAML\n%s"])
def test_the_same_odd_value_everywhere(run, old, new, form):
    text = json.dumps(eventful_cluster())
    assert old in text
    assert_no_traceback(run, form % text.replace(old, new))
