"""`explain` names the cause for every reason, and the arbiter agrees."""

from datetime import timedelta

import pytest

from respread.api import MOVE, MovePhase, Unmet, timestamp
from respread.api.v1alpha1.podmove import Replacement
from respread.api.v1alpha1.policy_status import PolicyStatus, SpreadStatus, UnmetWorkload
from respread.messages import RespreadError
from respread.meta import HOSTNAME, ZONE
from respread.plan.explanation import explain
from respread.plan.remedies import remedy_for
from respread.plan.subjects import find_subject
from respread.sandbox.samples import container
from respread.workloads import replicas_of
from tests.support.load_snapshot_builder import two_full_one_empty
from tests.support.own_rules import prefers
from tests.support.sample_clusters import NIGHTS, budget, crowded, freeze, under_another_pool
from tests.support.snapshot_builder import NAMESPACE, NOW, World, ready
from tests.support.vm_snapshot_builder import BLUE, VmWorld, custom

SOON = timestamp(NOW + timedelta(hours=1))
DONE = {"finished_at": NOW, "holds_slot": False}


def explained(world, reference="deploy/web"):
    return explain(world.snapshot, find_subject(world.snapshot, reference, None, {}), world.now)


def first_pod(world, web):
    return replicas_of(world.snapshot, web)[0]


def paused(key):
    return lambda w, web: w.policy(
        metadata={"annotations": {f"respread.io/{key}": SOON}}, spread={}
    )


def rival(**spread):
    def arrange(world, web):
        world.node("n2", room={"cpu": "1"})
        world.spread(**spread)
        world.record(world.decide(world.deploy("rival", [2, 0], containers=[container(cpu="1")])))

    return arrange


def unreadable(world, web):
    body = {"metadata": {"name": "later", "uid": "l"}, "spec": {"workload": {"uid": web.uid}}}
    world.snapshot.put(MOVE.read(body))


def repacked(world, web):
    move = world.decide(web)
    for sequence in (1, 2):
        gone = Replacement(name="gone", uid=f"gone-{sequence}", node="n2")
        ended = {"phase": MovePhase.SUCCEEDED, "evicted_at": NOW, "replacement": gone} | DONE
        world.record(move.replace(sequence=sequence), **ended)


def preferred_but_full(world, web):
    world.node("n3", room={"cpu": "0"})
    for pod in replicas_of(world.snapshot, web):
        world.snapshot.remove(pod)
    spec = {"containers": [container(cpu="1")], "affinity": prefers(n3=1)}
    world.deploy("web", [1, 1, 0], web.kind, **spec)
    world.spread(workloads=[web.kind], repair=["PreferredNodeAffinity"])


def zones(world, web):
    for name, zone in zip(("n1", "n2", "n3", "n4"), "abbb", strict=True):
        world.node(name, zone)
    world.deploy("web", [0, 1, 1, 0])
    world.change(web, wanted=4)
    world.spread(goals=[{"topologyKey": ZONE}, {"topologyKey": HOSTNAME}])


def unsteered(world, web):
    world.node("n3")
    world.deploy("web", [0, 0, 2])
    world.change(web, wanted=4)
    world.spread(steering="None")


def each_pod(**changes):
    return lambda w, web: [w.change(pod, **changes) for pod in replicas_of(w.snapshot, web)]


def scheduled_by_another(world, web):
    other = World(nodes=2).deploy("web", [2, 0], schedulerName="volcano")
    world.change(web, template=other.template)


def unsynced(world, web):
    world.spread(method="Surge")
    world.snapshot.unsynced = frozenset({"services"})


CAUSES = {
    Unmet.UNREADABLE_RECORD: (unreadable, "PodMove later"),
    Unmet.BACKING_OFF: (
        lambda w, web: w.record(w.decide(web), phase=MovePhase.FAILED, **DONE),
        "PodMove web-1 failed",
    ),
    Unmet.REPACKED: (repacked, "2 moves within an hour"),
    Unmet.OVERLAPPING_BUDGETS: (lambda w, web: [budget(w, n, 1) for n in ("x", "y")], "x, y"),
    Unmet.BLOCKED_BY_BUDGET: (lambda w, web: budget(w, "strict"), "PodDisruptionBudget strict"),
    Unmet.CANNOT_SURGE: (lambda w, web: w.spread(method="Surge"), "can run an extra replica"),
    Unmet.NO_EXACT_STEERING: (lambda w, web: w.spread(steering="Nominate"), "admission policy"),
    Unmet.COULD_LAND_WORSE: (unsteered, "could land on"),
    Unmet.DOES_NOT_FIT: (lambda w, web: w.node("n2", room={"cpu": "0"}), "not enough cpu (n2)"),
    Unmet.CANNOT_JUDGE: (scheduled_by_another, "the scheduler volcano"),
    Unmet.UNMOVABLE: (each_pod(kept_by="respread.io/do-not-move"), "respread.io/do-not-move"),
    Unmet.NO_HELPFUL_MOVE: (zones, "more important goal"),
    Unmet.DEGRADED: (lambda w, web: w.change(first_pod(w, web), ready_since=None), "1 of 2"),
    Unmet.OBSERVING: (lambda w, web: w.policy(mode="Observe", spread={}), "mode to Enforce"),
    Unmet.PAUSED: (paused("paused-until"), SOON),
    Unmet.MOVES_PAUSED: (paused("moves-paused-until"), SOON),
    Unmet.OUTSIDE_WINDOW: (lambda w, web: w.spread(windows=NIGHTS), "2030-01-01T22:00:00Z"),
    Unmet.HOURLY_LIMIT: (
        lambda w, web: [rival(maxMovesPerHour=1)(w, web), w.node("n2")],
        f"may begin at {SOON}",
    ),
    Unmet.ON_PROBATION: (
        lambda w, web: w.change(w.snapshot.nodes.named("n2"), stored_outages=(NOW, NOW)),
        "after 2 unplanned outages",
    ),
    Unmet.NO_PREFERRED_ROOM: (preferred_but_full, "not enough cpu (n3)"),
    Unmet.TOO_MANY_MOVES: (
        lambda w, web: [rival(maxConcurrentMoves=1)(w, web), w.node("n2")],
        "maxConcurrentMoves",
    ),
    Unmet.STALE_VIEW: (unsynced, "services"),
    Unmet.WAITING_FOR_ROOM: (rival(), "PodMove shop/rival-1"),
    Unmet.DRAINING: (
        lambda w, web: [
            w.node("n3", unschedulable=True),
            w.deploy("web", [0, 0, 1]),
            w.change(web, wanted=3),
        ],
        "n3, which is cordoned",
    ),
    Unmet.ROLLING_OUT: (lambda w, web: w.change(web, settled=False), "rollout"),
    Unmet.NODE_NOT_STABLE: (lambda w, web: w.node("n2", status=ready(since=NOW)), "node n2"),
    Unmet.SETTLING: (lambda w, web: w.change(web, changed_at=NOW), "changed within stableFor"),
    Unmet.MOVING: (lambda w, web: w.record(w.decide(web)), "PodMove web-1"),
}
CAUSES_FOR_VMS = {
    Unmet.CANNOT_MIGRATE: (lambda w: [w.launcher(w.vmi(n), "") for n in "ab"], "behind"),
    Unmet.WAITING_TO_MIGRATE: (lambda w: w.migration("a", "by-hand"), "migrated by by-hand"),
}


@pytest.mark.parametrize("reason", Unmet)
def test_every_reason(reason):
    if reason in CAUSES_FOR_VMS:
        (arrange, cause), world, workload = CAUSES_FOR_VMS[reason], VmWorld(hosts=2), BLUE
        world.vm("a", "n1")
        world.vm("b", "n1")
        arrange(world)
    else:
        (arrange, cause), (world, workload) = (
            CAUSES[reason],
            crowded(containers=[container(cpu="1")]),
        )
        arrange(world, workload)
    assert world.decide(workload).reason == reason
    found = explained(world, "vm/a" if workload is BLUE else "deploy/web")
    assert (found.blocker, cause in found.message) == (reason, True), found.message
    assert reason.remedy or reason.passes_by_itself


def test_what_only_the_operator_knows_is_taken_from_its_status():
    world, _ = crowded()
    own = {"kind": "Deployment", "namespace": NAMESPACE, "name": "web"}
    worst = [UnmetWorkload(**own, reason="StaleView", message="no view of pods")]
    spread = SpreadStatus(workloads=1, unmet=1, moving=0, worst=worst, overridden_by=[])
    world.change(world.snapshot.policies.named("main"), status=PolicyStatus(spread=spread))
    assert (explained(world).blocker, explained(world).move) == ("StaleView", None)


def test_a_taint_is_named_although_the_goals_count_as_met():
    world, _ = crowded()
    world.node("n2", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    found = explained(world)
    assert found.better_nodes == {"taint gpu:NoSchedule is not tolerated": ["n2"]}
    assert found.fates["n1"].startswith("no replica is left; cannot be placed again: taint gpu")


def test_one_failure_leaves_no_trace_in_the_next():
    world = World(nodes=2)
    world.deploy("db", [1, 1], "StatefulSet")
    world.policy(failover={"workloads": ["StatefulSet"]}, spread={})
    found = explained(world, "sts/db")
    assert found.fates == {
        node: "stranded: released once a person confirms that the machine is off, as policy main "
        f"has no fencing for {node}; there is room elsewhere"
        for node in ("n1", "n2")
    }
    assert found.remedy.startswith("add StatefulSet to spread.workloads")


def test_a_move_for_load_is_shown():
    moves = [explained(two_full_one_empty(), f"deploy/app-{n}").move for n in range(6)]
    assert [move.cause for move in moves if move] == ["Load"] * 3


@pytest.mark.parametrize(
    "kind",
    [
        "deploy",
        "Deployment",
        "deployments",
        "deployment.apps",
        "deployments.v1.apps",
        "rs",
        "REPLICASETS.APPS",
    ],
)
def test_kubectls_names(kind):
    world, web = crowded()
    assert explained(world, f"{kind}/web").candidate.workload == web


def test_a_pod_an_operators_kind_and_what_is_not_there():
    world, web = crowded()
    assert explained(world, f"po/{first_pod(world, web).name}").move.source == "n1"
    world.pod("pg-1", "n1", custom("Cluster", "pg"))
    assert "add Cluster.example.com" in explained(world, "clusters.example.com/pg").remedy
    assert find_subject(world.snapshot, "cl/pg", NAMESPACE, {"cl": "cluster"}).kind == "Cluster"
    for reference, words in [("web", "expected KIND/NAME"), ("cluster.other.io/pg", "found no")]:
        with pytest.raises(RespreadError, match=words):
            explained(world, reference)


def test_the_freeze_of_a_pool_is_named_with_the_policy_that_has_it():
    worlds = (under_another_pool({"metadata": freeze(SOON)}) for _ in range(6))
    found = [explained(world, f"deploy/app-{n}") for n, world in enumerate(worlds)]
    held = [each for each in found if each.blocker]
    assert held
    assert not any(each.move for each in found)
    for each in held:
        assert (each.blocker, SOON in each.message) == ("MovesPaused", True)
        assert "annotate placementpolicy pool " in each.remedy


def test_the_budget_that_keeps_a_pool_uneven_is_the_workloads_own():
    world = two_full_one_empty()
    for number in range(6):
        budget(world, f"of-{number}", app=f"app-{number}")
    found = explained(world, "deploy/app-2")
    assert found.blocker == world.round()[1].reason == "BlockedByBudget"
    assert "PodDisruptionBudget of-2 " in found.message


@pytest.mark.parametrize(
    "spread", [{"windows": [NIGHTS[0] | {"schedule": "0 25 * * *"}]}, {"x": 1}]
)
def test_a_fault_is_not_waited_out(spread):
    world, _ = crowded()
    world.policy(spread=spread)
    assert explained(world).remedy.startswith("correct the error")


@pytest.mark.parametrize(("kind", "can_surge"), [("Deployment", True), ("StatefulSet", False)])
def test_a_surge_is_offered_only_where_it_can_work(kind, can_surge):
    world = World(nodes=2)
    world.deploy("web", [2, 0], kind, labels={"pod-template-hash": "1"} if can_surge else {})
    world.spread(workloads=[kind])
    budget(world, "strict")
    found = explained(world, f"{kind}/web")
    assert ("Surge" in found.message, "Surge" in found.remedy) == (can_surge, can_surge)


def test_a_namespace_that_is_being_deleted_needs_no_remedy():
    world, _ = crowded()
    world.change(world.snapshot.namespaces.named(NAMESPACE), deleting=True)
    found = explained(world)
    assert (found.message, found.remedy) == ("its namespace is being deleted", None)


@pytest.mark.parametrize("policy", [{"spread": {}}, {"failover": {}}])
def test_the_siblings_of_a_pod_outlive_its_node(policy):
    world = World(nodes=3)
    pod = first_pod(world, world.deploy("web", [1, 1, 1]))
    world.policy(**policy)
    assert explained(world, f"po/{pod.name}").fates == {pod.node: "there is room elsewhere"}


def test_an_only_replica_is_told_to_surge():
    world = World(nodes=2)
    web = world.deploy("web", [1, 0], labels={"pod-template-hash": "1"})
    world.spread()
    assert "method: Surge" in remedy_for(Unmet.UNMOVABLE, world.candidate(web))
    world.change(first_pod(world, web), kept_by="respread.io/do-not-move")
    assert "method: Surge" not in remedy_for(Unmet.UNMOVABLE, world.candidate(web))
