"""Measures downtime from outside, by the test's own clock."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from respread.sandbox.machines import is_ready


@contextmanager
def observed_downtime(scene, node, apps):
    """Fills in, for each app, the seconds from when the node was seen not Ready until a pod of the
    app was seen Ready elsewhere."""
    seconds, is_wanted = {}, True

    def observe():
        began = None
        while is_wanted and len(seconds) < len(apps):
            began = began or (not is_ready(scene.client.get("Node", node)) and time.monotonic())
            for pod in scene.all_pods() if began else ():
                app = pod["metadata"]["labels"].get("app")
                if app in apps and is_ready(pod) and pod["spec"]["nodeName"] != node:
                    seconds.setdefault(app, time.monotonic() - began)
            time.sleep(0.1)

    with ThreadPoolExecutor(1) as pool:
        observing = pool.submit(observe)
        try:
            yield seconds
            observing.result(timeout=30)
        finally:
            is_wanted = False
