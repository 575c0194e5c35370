"""Files that have to agree with the code."""

from pathlib import Path

import yaml

from respread.api.crds import definitions
from respread.runtime.preflight import permissions
from tools import generate

ROOT = Path(__file__).parents[2]


def test_the_crds_and_the_generated_references_are_those_of_the_models():
    paths = (
        *(ROOT / "crds").iterdir(),
        ROOT / "docs/reference/fields.md",
        ROOT / "docs/reference/reasons.md",
        *ROOT.glob("manifests/steering/*/*"),
        *ROOT.glob("operator/respread/sandbox/*.yaml"),
        *ROOT.glob("charts/respread/files/*"),
    )
    shipped = {str(path.relative_to(ROOT)): path.read_text() for path in paths}
    assert shipped == generate.files(), "run: make crds"


def undescribed(schema, path):
    for name, field in schema.get("items", schema).get("properties", {}).items():
        if not field.get("description"):
            yield f"{path}.{name}"
        yield from undescribed(field, f"{path}.{name}")


def test_kubectl_explain_has_words_for_every_field():
    for definition in definitions():
        schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        assert list(undescribed(schema, definition["metadata"]["name"])) == []


def test_the_role_grants_what_is_needed_and_nothing_else():
    documents = yaml.safe_load_all((ROOT / "manifests/rbac.yaml").read_text())
    roles = [
        d for d in documents if d["kind"].endswith("Role") and d["metadata"]["name"] == "respread"
    ]
    granted = {
        (verb, group, resource, role["metadata"].get("namespace", ""), name)
        for role in roles
        for rule in role["rules"]
        for verb in rule["verbs"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for name in rule.get("resourceNames", [""])
    }
    needed = {
        each._replace(namespace="") if each.namespace == "kube-node-lease" else each
        for each in permissions("respread-system")
    }
    assert granted == needed | {("obey", "respread.io", "guards", "", "")}


def test_the_lock_files_hold_no_addresses():
    assert ["://" in lock.read_text() for lock in ROOT.glob("requirements/*.txt")] == [False] * 3
