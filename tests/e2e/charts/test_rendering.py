"""The chart has to say what the manifests say."""

import json
import subprocess

import pytest
import yaml

from respread.sandbox.binaries import control_plane_programs
from tests.support.helm import CHART, helm
from tests.support.released_version import ROOT

MONITORED = "serviceMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true"


def objects(text):
    found = filter(None, yaml.safe_load_all(text))
    return {(each["kind"], each["metadata"]["name"]): each for each in found}


def rendered(*flags, release="respread"):
    return objects(helm("template", release, CHART, "-n", "respread-system", "--no-hooks", *flags))


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_with_its_defaults_it_equals_the_manifests(version):
    served = f"admissionregistration.k8s.io/{version}/MutatingAdmissionPolicy"
    chart = rendered("--api-versions", served, "--set", f"{MONITORED},watchdog.enabled=true")
    manifests = {}
    for folder in ("", "monitoring", "watchdog", f"steering/{version}"):
        command = [control_plane_programs() / "kubectl", "kustomize", ROOT / "manifests" / folder]
        manifests |= objects(subprocess.check_output(command))
    for key in (("Deployment", "respread"), ("DaemonSet", "respread-watchdog")):
        pod = chart[key]["spec"]["template"]["spec"]
        assert pod["containers"][0].pop("imagePullPolicy") == "IfNotPresent"

    def bodies(found):
        """Helm does not own the namespace, so it neither guards it nor limits its pods."""
        return {
            # Kustomize adds blank lines to folded text.
            key: json.dumps(
                each | {"metadata": each["metadata"].get("namespace")}, sort_keys=True
            ).replace(r"\n", "")
            for key, each in found.items()
            if key[0] not in ("Namespace", "ResourceQuota") and key[1] != "respread-fence-secrets"
        }

    assert bodies(chart) == bodies(manifests)


def test_values_reach_the_pod_and_text_stays_text(tmp_path):
    values = {
        "image": {"repository": "example.com/r", "digest": "sha256:" + "0" * 64},
        "imagePullSecrets": [{"name": "pull"}],
        "nodeSelector": {"infra": "true"},
        "tolerations": [{"key": "infra", "operator": "Exists"}],
        "podAnnotations": {"note": "a: {{ b }}\n---"},
        "podSecurityContext": {"runAsUser": 1000},
        "startupProbe": {"failureThreshold": 900},
        "volumes": [{"name": "keys", "secret": {"secretName": "keys"}}],
        "volumeMounts": [{"name": "keys", "mountPath": "/keys"}],
        "prometheusRule": {"enabled": True, "labels": {"release": "123"}},
    }
    (tmp_path / "values.json").write_text(json.dumps(values))
    chart = rendered("-f", tmp_path / "values.json", release="1.ha")
    template = chart["Deployment", "respread-1-ha"]["spec"]["template"]
    pod = template["spec"]
    assert pod["containers"][0]["image"] == f"example.com/r@{values['image']['digest']}"
    assert all(pod[key] == values[key] for key in ("imagePullSecrets", "nodeSelector"))
    assert (len(pod["tolerations"]), pod["securityContext"]["runAsUser"]) == (3, 1000)
    (container,) = pod["containers"]
    probe = container["startupProbe"]
    assert (probe["failureThreshold"], probe["httpGet"]["path"]) == (900, "/healthz")
    assert pod["volumes"][1:] == values["volumes"]
    assert container["volumeMounts"][1:] == values["volumeMounts"]
    assert template["metadata"]["annotations"] == values["podAnnotations"]
    assert chart["PrometheusRule", "respread-1-ha"]["metadata"]["labels"] == {"release": "123"}
    assert not any(kind.startswith(("Mutating", "DaemonSet")) for kind, _ in chart)


def test_a_misspelt_value_is_refused():
    with pytest.raises(AssertionError, match="replicaCount"):
        rendered("--set", "replicaCount=3")
