"""One small cluster, laid out as each collector would, and packed as people send it."""

import io
import json
import tarfile
import zipfile
from collections import defaultdict

import yaml

from respread.inputs.inventory import READ
from tests.support.snapshot_builder import World

_PLURALS = {kind.name: kind.plural for kind in READ}
_CLUTTER = {
    "logs/web.log": "kind: Pod\n{ not JSON",
    "version.yaml": "apiVersion: example.com/v1\nkind: Bundle\n",
    "events.json": '{"items": [{"metadata": {}, "involvedObject": {"kind": "Pod"}}]}',
    "analysis.json": '[{"name": "cut',
}


def cluster():
    world = World(nodes=2)
    world.deploy("web", [2, 0])
    world.deploy("db", [1, 1], "StatefulSet")
    return world.dump()


def support_bundle(objects):
    """Its lists are bare arrays, of objects without a kind."""
    files = defaultdict(list)
    for each in objects:
        place = "/".join(filter(None, (_PLURALS[each["kind"]], each["metadata"]["namespace"])))
        files[f"cluster-resources/{place}.json"].append(_bare(each))
    return {path: json.dumps(items) for path, items in files.items()} | _CLUTTER


def must_gather(objects):
    """It has each pod twice."""
    files, lists = {}, defaultdict(list)
    for each in objects:
        plural, metadata = _PLURALS[each["kind"]], each["metadata"]
        name, home = metadata["name"], f"image/namespaces/{metadata['namespace']}"
        if not metadata["namespace"]:
            files[f"image/cluster-scoped-resources/core/{plural}/{name}.yaml"] = yaml.dump(each)
            continue
        lists[f"{home}/core/{plural}.yaml"].append(each)
        if plural == "pods":
            files[f"{home}/pods/{name}/{name}.yaml"] = yaml.dump(each)
    for path, items in lists.items():
        head = {"apiVersion": items[0]["apiVersion"], "kind": f"{items[0]['kind']}List"}
        files[path] = yaml.dump(head | {"items": items})
    return files | _CLUTTER


def insights(objects):
    """It has nodes and pods, and none of their owners."""
    folders = {"Node": "config/node", "Pod": "config/pod/shop"}
    return {
        f"{folders[each['kind']]}/{each['metadata']['name']}.json": json.dumps(_bare(each))
        for each in objects
        if each["kind"] in folders
    } | _CLUTTER


def rancher_bundle(objects):
    """It has a list for each kind and namespace, with "null" for null and for empty text, and with
    large whole numbers as floats."""
    lists = defaultdict(list)
    for each in objects:
        namespace = each["metadata"]["namespace"]
        folder = f"namespaced/{namespace}" if namespace else "cluster"
        path = f"yamls/{folder}/{each['apiVersion']}/{_PLURALS[each['kind']]}.yaml"
        lists[path].append(_as_rancher_spells(each))
    files = {
        path: yaml.dump({"apiVersion": "v1", "kind": "List", "items": items})
        for path, items in lists.items()
    }
    harmless = "Failed to get /api/v1/namespaces/shop/bindings: the server could not find it\n"
    return files | _CLUTTER | {"bundleGenerationError.log": harmless}


def _as_rancher_spells(value):
    if isinstance(value, dict):
        is_a_template = "spec" in value and "labels" in value.get("metadata", {})
        if is_a_template and "name" not in value["metadata"]:
            value = value | {"metadata": value["metadata"] | {"creationTimestamp": None}}
        kept = {key: each for key, each in value.items() if (key, each) != ("namespace", "")}
        return {key: _as_rancher_spells(each) for key, each in kept.items()}
    if isinstance(value, list | tuple):
        return [_as_rancher_spells(each) for each in value]
    if isinstance(value, int) and value >= 10**6:
        return f"{value:.10e}".replace("0000000000e", "e").replace(".e", "e")
    return "null" if value in (None, "") else value


def as_tar(files, compression="gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"./bundle/{path}")
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def as_zip(files, separator="/"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in reversed(files.items()):
            archive.writestr(f"bundle/{path}".replace("/", separator), text)
    return packed.getvalue()


def _bare(body):
    return {key: value for key, value in body.items() if key not in ("kind", "apiVersion")}
