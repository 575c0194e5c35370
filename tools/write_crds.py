"""Writes crds/ from the Python models."""

import json
from pathlib import Path

import yaml

from respread.model.crds import definitions

DIRECTORY = Path(__file__).parent.parent / "crds"


def files() -> dict[str, str]:
    documents = {f"{each['spec']['names']['plural']}.yaml": each for each in definitions()}
    documents["kustomization.yaml"] = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": sorted(documents),
    }
    return {
        # Through JSON, so that YAML finds no shared objects to write as anchors.
        name: "# Generated from the Python models by `make crds`.\n"
        + yaml.safe_dump(json.loads(json.dumps(document)), sort_keys=False, width=100)
        for name, document in documents.items()
    }


if __name__ == "__main__":
    for name, text in files().items():
        (DIRECTORY / name).write_text(text)
