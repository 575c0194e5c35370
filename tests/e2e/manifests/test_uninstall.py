"""On a control plane of its own, as the others share one installation."""

import pytest

from respread.messages import RespreadError
from respread.sandbox.client import RequestError, path_of
from respread.sandbox.cluster import running_sandbox
from respread.sandbox.waiting import wait_for
from tests.support.installation import NAMESPACE, Installation
from tests.support.released_version import ROOT


@pytest.mark.chaos
@pytest.mark.parametrize("flags", [["-l", "!respread.io/keep"], []], ids=["documented", "plain"])
def test_the_fence_secrets_outlast_it(flags):
    with running_sandbox() as sandbox:
        client, kubectl = sandbox.client, sandbox.plane.kubectl
        Installation(sandbox, ROOT)
        kubectl("create", "secret", "generic", "fence-n1", "-n", NAMESPACE)

        def is_guarded():
            try:
                client.request("DELETE", path_of("Namespace", name=NAMESPACE) + "?dryRun=All")
            except RequestError:
                return True
            return False

        assert not is_guarded()
        if flags:
            kubectl("delete", "deployment/respread", "-n", NAMESPACE, "--cascade=foreground")
            kubectl("delete", "-k", ROOT / "manifests", *flags, "--ignore-not-found")
        else:
            spec = {"namespaceSelector": {}, "failover": {"fencing": {"agents": {}}}}
            client.create({"kind": "PlacementPolicy", "metadata": {"name": "main"}, "spec": spec})
            wait_for("the API server to see the policy", is_guarded)
            with pytest.raises(RespreadError, match="kept with its Secrets"):
                kubectl("delete", "-k", ROOT / "manifests")

        assert "deletionTimestamp" not in client.get("Namespace", NAMESPACE)["metadata"]
        assert client.find("Secret", "fence-n1", NAMESPACE)
        assert client.all("Deployment", NAMESPACE) == []
        assert "respread" not in kubectl("get", "crd,validatingadmissionpolicy", "-o", "name")
