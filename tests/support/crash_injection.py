"""Kills the operator at every step of whatever it does."""

import queue
import threading
from contextlib import contextmanager

from tests.support.api_proxy import failure


def is_step(request):
    chores = ("/leases", "/events", "/placementpolicies", "/selfsubjectaccessreviews")
    is_write = request.method != "GET" and "dryRun" not in request.query
    return is_write and not any(chore in request.path for chore in chores)


@contextmanager
def killed_after_every_write(installation, proxy, is_news=lambda request: True):
    """Each process dies by kill -9 with one write done and unanswered. Yields the writes."""
    writes, deaths = [], queue.Queue()

    def kill(request):
        if not is_step(request) or not is_news(request):
            return
        writes.append(f"{request.method} {request.path}")
        if installation.running:  # Another write may have been on its way beside the fatal one.
            installation.operator.kill()
            deaths.put(True)

    def revive():
        while deaths.get():
            installation.launch("--no-leader-elect", kubeconfig=proxy.kubeconfig)

    proxy.before = lambda request: None if installation.running else failure(503)
    proxy.after = kill
    reviver = threading.Thread(target=revive)
    reviver.start()
    deaths.put(True)
    try:
        yield writes
    finally:
        proxy.after = lambda request: None
        deaths.put(False)
        reviver.join()
