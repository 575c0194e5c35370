import base64

import pytest

from respread.fencing.bmc import System, parse_bmc, unfit_to_fence
from respread.fencing.device import FenceError
from tests.support.snapshot_builder import World

UUID = "00112233-4455-6677-8899-aabbccddeeff"
SWAPPED = "33221100-5544-7766-8899-AABBCCDDEEFF"
OTHER = "00112233-4455-6677-8899-000000000000"
ZEROS = "00000000-0000-0000-0000-000000000000"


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
    with pytest.raises(FenceError, match=complaint) as error:
        bmc(**keys)
    assert "hush" not in str(error.value)


def test_a_secret_made_from_files_may_end_in_newlines():
    assert bmc(address="https://127.0.0.1\n", password="p\n") == bmc()
