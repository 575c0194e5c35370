"""Builds the virt-launcher pods of the simulated KubeVirt, with the real one's scheduling rules."""

from respread.meta import HOSTNAME
from respread.sandbox import samples
from respread.sandbox.client import Object
from respread.sandbox.kubevirt.objects import CREATED_BY, MIGRATION_UID, VMI

_PLACING = ("affinity", "tolerations", "topologySpreadConstraints", "priorityClassName")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_TAKES_MODEL = "cpu-model-migration.node.kubevirt.io/"


def owned_by(owner: Object) -> Object:
    metadata = owner["metadata"]
    reference = {"apiVersion": "kubevirt.io/v1", "kind": owner["kind"], "controller": True}
    identity = {"name": metadata["name"], "uid": metadata["uid"]}
    return {"namespace": metadata["namespace"], "ownerReferences": [reference | identity]}


def launcher(vmi: Object) -> Object:
    metadata, spec = vmi["metadata"], vmi["spec"]
    labels = {"kubevirt.io": "virt-launcher", CREATED_BY: metadata["uid"]}
    requests = spec.get("domain", {}).get("resources", {}).get("requests", {})
    compute = samples.container("compute", **requests | {"ephemeral-storage": "50M"})
    compute["resources"]["limits"] = {"devices.kubevirt.io/kvm": "1"}
    return {
        "kind": "Pod",
        "metadata": owned_by(vmi | {"kind": VMI})
        | {
            "generateName": f"virt-launcher-{metadata['name']}-",
            "labels": metadata.get("labels", {}) | labels,
            "annotations": metadata.get("annotations", {})
            | {"kubevirt.io/domain": metadata["name"]},
        },
        "spec": {key: spec[key] for key in (*_PLACING, "volumes") if key in spec}
        | {
            "containers": [compute],
            "restartPolicy": "Never",
            "nodeSelector": {"kubevirt.io/schedulable": "true"} | spec.get("nodeSelector", {}),
        },
    }


def target_launcher(vmi: Object, migration: Object, source: Object, host: Object) -> Object:
    pod = launcher(vmi)
    spec, own = pod["spec"], {"matchLabels": {CREATED_BY: vmi["metadata"]["uid"]}}
    pod["metadata"]["labels"][MIGRATION_UID] = migration["metadata"]["uid"]
    added = migration["spec"].get("addedNodeSelector", {})
    spec["nodeSelector"] = added | spec["nodeSelector"] | _cpu_selector(vmi, source, host)
    affinity = spec.get("affinity", {})
    repelled = affinity.get("podAntiAffinity", {})
    terms = [*repelled.get(_REQUIRED, ()), {"topologyKey": HOSTNAME, "labelSelector": own}]
    spec["affinity"] = affinity | {"podAntiAffinity": repelled | {_REQUIRED: terms}}
    return pod


def _cpu_selector(vmi: Object, source: Object, host: Object) -> dict[str, str]:
    labels, earlier = host["metadata"]["labels"], source["spec"]["nodeSelector"]
    keys = [key for key in labels if key.startswith("cpu-vendor.")]
    if vmi["spec"].get("domain", {}).get("cpu", {}).get("model") == "host-model":
        models = (key.rpartition("/")[2] for key in labels if key.startswith("host-model-cpu."))
        kept = [key for key in earlier if key.startswith(_TAKES_MODEL)]
        keys += kept or [_TAKES_MODEL + model for model in models]
    return dict.fromkeys(keys, "true")
