"""Records as a later version might write them."""

import json
from contextlib import contextmanager

from respread.sandbox.client import RequestError
from respread.sandbox.waiting import wait_for


@contextmanager
def phase_of_a_later_version(scene, kind, record):
    """The CRD has to allow it, as it would once the CRDs of a later version are applied."""
    crd, metadata = f"crd/{kind.lower()}s.respread.io", record["metadata"]
    path = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/phase/enum"

    def edit_enum(**operation):
        scene.plane.kubectl("patch", crd, "--type=json", "-p", json.dumps([operation]))

    def set_phase(phase):
        try:
            status, namespace = {"status": {"phase": phase}}, metadata.get("namespace", "")
            return scene.client.patch(kind, metadata["name"], status, namespace, "status")
        except RequestError:
            return None

    edit_enum(op="add", path=f"{path}/0", value="Teleporting")
    try:
        wait_for("the CRD to allow it", lambda: set_phase("Teleporting"))
        yield
    finally:
        set_phase(record["status"]["phase"])
        edit_enum(op="remove", path=f"{path}/0")
