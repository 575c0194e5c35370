import base64

import pytest

from respread.decisions.failover.identity import unfit_to_fence
from respread.model import kinds
from respread.model.bmc import BmcError, System, parse_bmc
from respread.model.nodefailover import Fence
from respread.model.nodes import CORDON
from respread.model.schema import timestamp
from tests.unit.outage_world import OutageWorld
from tests.unit.world import World, ready

UUID = "00112233-4455-6677-8899-aabbccddeeff"
SWAPPED = "33221100-5544-7766-8899-AABBCCDDEEFF"
OTHER = "00112233-4455-6677-8899-000000000000"
ZEROS = "00000000-0000-0000-0000-000000000000"


def fencing(release="WhenFenced", **options):
    world = OutageWorld()
    world.failover(release=release, fencing={"redfish": {}} | options)
    return world


def status(world):
    world.settle()
    return world.open_record.status


def cordon(world):
    world.cordoned = True
    world.set_taints(
        [{"key": CORDON.key, "effect": "NoSchedule", "timeAdded": timestamp(world.now)}]
    )


def under_never(world):
    world.vm("precious")
    selector = {"matchLabels": {"app": "precious"}}
    world.failover("careful", policy={"podSelector": selector}, release="Never")
    world.failover(
        policy={"priority": 1, "podSelector": {"matchLabels": {"app": "vm"}}},
        fencing={"redfish": {}},
    )


@pytest.mark.parametrize(
    ("before", "words"),
    [
        (cordon, "in maintenance"),
        (
            lambda w: w.labels.update({"node-role.kubernetes.io/control-plane": ""}),
            "allowControlPlane",
        ),
        (
            lambda w: w.set_taints([{"key": "remediation.medik8s.io/snr", "effect": "NoSchedule"}]),
            "another remediator",
        ),
        (lambda w: w.node("n2", status=ready("Unknown")), "points to the network"),
        (under_never, "never releases"),
    ],
)
def test_guards(before, words):
    world = fencing()
    before(world)
    world.go_down()
    assert (status(world).phase, status(world).fence) == ("Stranded", None)
    assert words in status(world).message


def test_what_is_no_guard():
    world = fencing(allowControlPlane=True)
    world.labels["node-role.kubernetes.io/control-plane"] = ""
    world.go_down(seconds=60)
    cordon(world)
    world.go_down()
    assert status(world).phase == "Fencing"


def test_a_kubelet_that_reports_is_not_powered_off():
    world = fencing()
    world.set_machine(healthy=False)
    world.wait(600)
    assert (status(world).waiting_for, status(world).fence) == ("KubeletAlive", None)


def test_one_node_at_a_time():
    world = fencing()
    spec = {"node": {"name": "n2", "uid": "2"}, "since": timestamp(world.now)}
    running = {"fence": Fence(started_at=world.now).to_json(), "phase": "Recovered"}
    other = world.put(kinds.FAILOVER, "other", spec=spec, status=running)
    world.go_down()
    assert "n2 is being fenced first" in status(world).message
    world.snapshot.remove(other)
    assert status(world).phase == "Fencing"


def test_attempts_are_spaced_and_limited():
    world = fencing()
    world.go_down()
    for _ in range(3):
        assert status(world).phase == "Fencing"
        world.end_fence("no answer")
        assert status(world).phase == "Stranded"
        world.wait(120)
    assert "no answer; gave up after 3 attempts" in status(world).message
    assert world.pods_left == ["launcher-vm"]


def test_a_fence_is_void_after_a_sign_of_life():
    world = fencing()
    world.go_down()
    world.end_fence()
    world.show_life(lease_only=True)
    world.wait(60)
    assert (status(world).phase, world.pods_left) == ("Fencing", ["launcher-vm"])


def test_after_timeout_gives_the_fence_its_chance_first():
    world = fencing("AfterTimeout")
    world.go_down()
    assert world.pods_left == ["launcher-vm"]
    world.end_fence("no answer")
    assert (status(world).phase, world.taints) == ("Released", [])


def bmc(**keys):
    keys = {"address": "https://127.0.0.1", "username": "u", "password": "p"} | keys
    data = {key: base64.b64encode(value.encode()).decode() for key, value in keys.items()}
    return parse_bmc({"metadata": {"name": "bmc-n1"}, "data": data})


@pytest.mark.parametrize(
    ("nodes", "systems", "serial", "fit"),
    [
        ([UUID], UUID, "", True),
        ([UUID], SWAPPED, "", True),
        ([UUID], OTHER, "", False),
        ([""], "", "", False),
        ([ZEROS], ZEROS, "", False),
        ([UUID, SWAPPED], UUID, "", False),
        ([UUID], OTHER, "S1", True),
        ([UUID], UUID, "S2", False),
        ([UUID, OTHER], OTHER, "S1", False),
    ],
)
def test_identity(nodes, systems, serial, fit):
    world = World()
    first, *_ = (
        world.node(f"n{n}", status={"nodeInfo": {"systemUUID": u}}) for n, u in enumerate(nodes)
    )
    system = System(systems, "S1", is_off=False, reset_target="/reset")
    assert (unfit_to_fence(world.snapshot, first, bmc(serialNumber=serial), system) is None) == fit


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"password": ""}, "has no password"),
        ({"address": "127.0.0.1"}, "must start with https://"),
        ({"address": "https://127.0.0.1:hush"}, "is not a URL"),
        ({"address": "http://127.0.0.1"}, "needs insecure"),
        ({"address": "https://u:hush@127.0.0.1"}, "must not hold credentials"),
    ],
)
def test_a_bad_secret_is_named_and_not_quoted(keys, complaint):
    with pytest.raises(BmcError, match=complaint) as error:
        bmc(**keys)
    assert "hush" not in str(error.value)


def test_a_secret_made_from_files_may_end_in_newlines():
    assert bmc(address="https://127.0.0.1\n", password="p\n") == bmc()


def test_maintenance_that_began_while_we_were_away_is_respected():
    world = OutageWorld()
    world.go_down()
    world.set_machine(powered=True)
    cordon(world)
    world.set_machine(powered=False)
    world.wait(60)
    world.restart_operator()
    world.failover(fencing={"redfish": {}})
    world.go_down()
    world.go_down()
    assert "in maintenance" in status(world).message
