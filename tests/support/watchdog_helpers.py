"""The words of watchdog tests, for the sandbox and for the lab."""

from contextlib import contextmanager, suppress
from datetime import datetime

from respread.cli.disarm import DISARM_FIRST
from respread.messages import RespreadError
from respread.sandbox.waiting import wait_for
from respread.sandbox.watchdogs import Watchdogs
from respread.watchdog.lease import NAMESPACE, parse_lease
from tests.support.released_version import ROOT

ACCOUNT = ROOT / "manifests/watchdog/account.yaml"


def agent_leases(client):
    return {each.node: each for each in map(parse_lease, client.all("Lease", NAMESPACE))}


def armed(client):
    return [
        name for name, each in agent_leases(client).items() if each.is_armed and not each.is_closed
    ]


def until_armed(client, *nodes):
    wait_for(f"exactly {nodes} to be armed", lambda: armed(client) == list(nodes))


def seconds_from_stranding_to_release(record, after=120):
    released = datetime.fromisoformat(record["status"]["workloads"][0]["releasedAt"])
    return (released - datetime.fromisoformat(record["spec"]["since"])).total_seconds() - after


@contextmanager
def removing_the_agents_account(scene):
    try:
        yield
    finally:
        scene.client.delete("PlacementPolicy")
        scene.client.delete("Lease", namespace=NAMESPACE)
        scene.plane.kubectl("label", "namespace", NAMESPACE, f"{DISARM_FIRST}-")
        wait_for("the API server to see that", lambda: _deletes_the_account(scene))


def _deletes_the_account(scene):
    with suppress(RespreadError):
        return scene.plane.kubectl("delete", "--ignore-not-found", "-f", ACCOUNT)
    return None


@contextmanager
def running_watchdogs(scene, **options):
    watchdogs = Watchdogs(scene.sandbox, **options)
    with removing_the_agents_account(scene):
        try:
            watchdogs.install()
            yield watchdogs
        finally:
            watchdogs.end()
