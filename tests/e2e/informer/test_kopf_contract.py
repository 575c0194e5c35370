"""What informer/watcher.py assumes of Kopf's internals. If one fails, do not ship that Kopf."""

import asyncio
import signal
from contextlib import suppress

from respread import clock
from respread.informer.cache import Informer
from respread.informer.sync import SyncState
from respread.informer.watcher import watch_cluster
from respread.kube.api import connect
from respread.kube.kubeconfig import Access
from respread.sandbox.waiting import wait_for
from respread.state.kinds import POD
from respread.workloads import WATCHED
from tests.support.api_proxy import failure

SERVICES, PODS = "/api/v1/services", "/api/v1/pods"


class Witness(Informer):
    def __init__(self):
        super().__init__()
        self.handled, self.received_names = [], []

    def on_event(self, kind, event_type, body):
        if body["metadata"].get("namespace", "test-").startswith("test-"):
            self.handled.append((event_type, body["metadata"]["name"]))
        super().on_event(kind, event_type, body)

    def receive(self, kind, record, **options):
        self.received_names.append(record.name)
        super().receive(kind, record, **options)


def watching(proxy, scenario):
    """Kopf runs in the main thread, as it does in the operator, and the scenario beside it."""
    informer, starts = Witness(), []

    async def run():
        informer.sync = sync = SyncState(WATCHED, clock)
        async with connect(Access(str(proxy.kubeconfig))) as api:
            kopf = asyncio.create_task(watch_cluster(api, informer, sync, lambda: starts.append(1)))
            try:
                async with asyncio.timeout(60):
                    await sync.until_current()
                await asyncio.to_thread(scenario, informer)
            finally:
                kopf.cancel()
                with suppress(asyncio.CancelledError):
                    await kopf

    before = signal.getsignal(signal.SIGINT)
    asyncio.run(run())
    signal.signal(signal.SIGINT, before)
    return informer, len(starts)


def service(stage, name):
    stage.create("Service", name, spec={"clusterIP": "None"})


def test_the_requests_that_kopf_makes(stage, proxy):
    stage.leave_behind("Service")
    for number in range(501):
        service(stage, f"listed-{number}")
    requests = []
    proxy.before = lambda each: requests.append((each.method, each.path, set(each.query)))

    def scenario(informer):
        service(stage, "watched")
        wait_for("a handler to get the change", lambda: ("ADDED", "watched") in informer.handled)

    informer, _ = watching(proxy, scenario)

    first, second, watch, *_ = (query for _, path, query in requests if path == SERVICES)
    assert "continue" not in first, "a listing starts without a token"
    assert "continue" in second, "it goes on page by page, by the metadata that we leave it"
    assert "watch" not in first | second, "the whole listing comes before the watch"
    assert {"watch", "resourceVersion", "timeoutSeconds"} <= watch, "the watch follows the listing"
    assert informer.received_names.count("listed-0") == 1, (
        "Kopf reads a page through json(), and so finds it empty"
    )
    unqueried = {path for _, path, query in requests if not query}
    assert unqueried.isdisjoint(kind.path() for kind in WATCHED), "only discovery has no query"
    assert {method for method, *_ in requests} == {"GET"}, "event handlers make it write nothing"


def test_kopf_goes_on_after_a_connection_error(stage, proxy):
    stage.leave_behind("Service")
    refused = []

    def refuse_twice(request):
        if request.path == SERVICES and len(refused) < 2:
            refused.append(request)
            return failure(500)
        return None

    def scenario(informer):
        proxy.before = refuse_twice
        proxy.cut_connections(SERVICES)
        wait_for("Kopf to ask again", lambda: len(refused) == 2)
        service(stage, "late")
        wait_for("the change", lambda: "late" in informer.received_names)

    _, starts = watching(proxy, scenario)

    assert starts == 1, "an error that we turn into a broken connection does not stop Kopf"


def test_every_watch_event_of_a_pod_or_node_reaches_a_handler(stage, proxy):
    def scenario(informer):
        stage.nodes(1)
        stage.lone_pod("web", "n1")
        wait_for("the pod", lambda: ("ADDED", "web") in informer.handled)
        edited = stage.edit("Pod", "web", {"metadata": {"labels": {"new": "yes"}}})["metadata"]
        wait_for("the update", lambda: "new" in informer.snapshot.pods.get(edited["uid"]).labels)
        stage.client.delete("Pod", "web", stage.namespace, gracePeriodSeconds=0)
        wait_for("the pod to go", lambda: not informer.snapshot.pods.get(edited["uid"]))

    informer, _ = watching(proxy, scenario)

    events = [event for event, name in informer.handled if name == "web"]
    assert (events[0], set(events[1:-1]), events[-1]) == ("ADDED", {"MODIFIED"}, "DELETED")
    assert len(events) == informer.received_names.count("web") + 1, "none took another way"
    assert ("ADDED", "n1") in informer.handled


def test_a_watch_that_the_server_ends_on_time_is_no_loss_of_sight(stage, proxy):
    renewals = []

    def scenario(informer):
        since = informer.sync.seeing_since([POD])
        proxy.after = lambda request: renewals.append(request.path)
        wait_for("the renewal", lambda: PODS in renewals and informer.sync.current([POD]))
        assert informer.sync.seeing_since([POD]) == since

    watching(proxy, scenario)
