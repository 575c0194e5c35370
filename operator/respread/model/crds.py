"""Generates the CustomResourceDefinitions from the Python models."""

from typing import Any

from pydantic import BaseModel

from respread.model import kinds
from respread.model.kinds import Kind
from respread.model.nodefailover import FailoverSpec, FailoverStatus
from respread.model.podmove import MoveSpec, MoveStatus
from respread.model.policy_spec import PolicySpec
from respread.model.policy_status import PolicyStatus

Document = dict[str, Any]


def definitions() -> list[Document]:
    policy = _definition(
        kinds.POLICY,
        "Cluster",
        "Tells Respread which workloads to look after, and how.",
        (PolicySpec, PolicyStatus),
        [
            _column("Mode", ".spec.mode"),
            _column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
            _column("Balanced", '.status.conditions[?(@.type=="Balanced")].status'),
            _column("Covered", '.status.conditions[?(@.type=="Covered")].status'),
            _column("Workloads", ".status.spread.workloads", "integer"),
            _column("Unmet", ".status.spread.unmet", "integer"),
            _column("Moving", ".status.spread.moving", "integer"),
            _column("Stranded", ".status.failover.stranded", "integer"),
        ],
    )
    move = _definition(
        kinds.MOVE,
        "Namespaced",
        "Respread's record of moving one pod.",
        (MoveSpec, MoveStatus),
        [
            _column("Pod", ".spec.pod.name"),
            _column("Method", ".spec.method"),
            _column("From", ".spec.source"),
            _column("To", ".status.replacement.node"),
            _column("Phase", ".status.phase"),
            _column("Outcome", ".status.outcome"),
        ],
    )
    failover = _definition(
        kinds.FAILOVER,
        "Cluster",
        "Respread's record of one outage of one node.",
        (FailoverSpec, FailoverStatus),
        [
            _column("Node", ".spec.node.name"),
            _column("Phase", ".status.phase"),
            _column("Waiting-For", ".status.waitingFor"),
            _column("Proof", ".status.proof.kind"),
        ],
    )
    return [policy, move, failover]


def _column(name: str, path: str, kind: str = "string") -> Document:
    return {"name": name, "type": kind, "jsonPath": path}


def _definition(
    kind: Kind[Any],
    scope: str,
    description: str,
    models: tuple[type[BaseModel], type[BaseModel]],
    columns: list[Document],
) -> Document:
    spec, status = (model.model_json_schema(by_alias=True) for model in models)
    schema = {
        "description": description,
        "type": "object",
        "required": ["spec"],
        "properties": {
            "spec": _structural(spec, spec.get("$defs", {})),
            "status": _structural(status, status.get("$defs", {})) | {"default": {}},
        },
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "scope": scope,
            "names": {
                "kind": kind.name,
                "singular": kind.name.lower(),
                "plural": kind.plural,
                "categories": ["respread"],
            },
            "versions": [
                {
                    "name": kind.version,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": [
                        *columns,
                        _column("Age", ".metadata.creationTimestamp", "date"),
                    ],
                    "schema": {"openAPIV3Schema": schema},
                }
            ],
        },
    }


def _structural(schema: Document, named: Document) -> Document:
    """Rewrite JSON Schema in the subset that Kubernetes takes: no references, titles or nulls."""
    schema = dict(schema)
    if "$ref" in schema:
        return _structural(named[schema.pop("$ref").rpartition("/")[2]] | schema, named)
    if "anyOf" in schema:
        (present,) = (each for each in schema.pop("anyOf") if each != {"type": "null"})
        return _structural(present | schema, named)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {name: _structural(field, named) for name, field in fields}
    for key in schema.keys() & {"items", "additionalProperties"}:
        schema[key] = _structural(schema[key], named)
    return _without_nulls({k: v for k, v in schema.items() if k not in ("title", "$defs")})


def _without_nulls(document: Document) -> Document:
    def clean(value: Any) -> Any:
        if isinstance(value, list):
            return [clean(each) for each in value]
        return _without_nulls(value) if isinstance(value, dict) else value

    return {key: clean(value) for key, value in document.items() if value is not None}
