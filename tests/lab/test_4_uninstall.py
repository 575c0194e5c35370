import pytest

from respread.sandbox.samples import container
from tests.support.installation import NAMESPACE
from tests.support.lab_helpers import until
from tests.support.outage_helpers import OUT_OF_SERVICE

pytestmark = pytest.mark.lab


def test_the_cleanup_job_leaves_nothing(site):
    site.kubectl("scale", "-n", NAMESPACE, "deployment/respread", "--replicas=0")
    until("the operator to end", lambda: not site.client.all("Pod", NAMESPACE))
    # What an operator leaves that is stopped in mid-work.
    site.kubectl("taint", "node", "n1", f"{OUT_OF_SERVICE}=respread:NoExecute")
    spec = {"schedulingGates": [{"name": "respread.io/steer"}], "containers": [container()]}
    metadata = {"name": "gated", "namespace": site.namespace}
    site.client.create({"kind": "Pod", "metadata": metadata, "spec": spec})

    site.helm("uninstall", "respread")

    assert OUT_OF_SERVICE not in site.taints("n1")
    assert "schedulingGates" not in site.client.get("Pod", **metadata)["spec"]
    kinds = "all,configmaps,serviceaccounts,roles,clusterroles,clusterrolebindings"
    kinds += ",validatingadmissionpolicies,mutatingadmissionpolicies"
    until(
        "the rest to go", lambda: "respread" not in site.kubectl("get", kinds, "-A", "-o=name"), 1
    )
