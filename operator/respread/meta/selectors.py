"""Label selectors and node selector terms, matched the way Kubernetes matches them."""

import re

from msgspec import Struct, json

from respread.meta.objects import Labels, Wire, shared

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
_INTEGER = re.compile(r"[+-]?[0-9]+")


class Requirement(Wire, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt":
                return self._compares(value or "")
        return False

    def _compares(self, value: str) -> bool:
        bound = self.values[0] if self.values else ""
        if not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(bound)):
            return False
        return int(value) > int(bound) if self.operator == "Gt" else int(value) < int(bound)


class Selector(Struct, frozen=True, gc=False):
    """Requirements that must all hold. With none, it matches everything."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def equal_to(cls, labels: Labels) -> "Selector":
        return cls(tuple(Requirement(key, "In", (value,)) for key, value in labels.items()))

    def matches(self, labels: Labels) -> bool:
        for requirement in self.requirements:  # noqa: SIM110 - Twice as fast as all().
            if not requirement.matches(labels):
                return False
        return True

    @property
    def anchors(self) -> list[tuple[str, str] | None]:
        """The labels under which to index this selector: each matching object has one of them.

        `[None]` means that the selector has no `In` or matchLabels requirement, so it has to be
        tried on every object.
        """
        exact = next((each for each in self.requirements if each.operator == "In"), None)
        return [(exact.key, value) for value in dict.fromkeys(exact.values)] if exact else [None]

    def to_json(self) -> dict[str, object]:
        single = (r for r in self.requirements if r.operator == "In" and len(r.values) == 1)
        simple = {each.key: each.values[0] for each in single}
        if self == Selector.equal_to(simple):
            return {"matchLabels": simple}
        return {"matchExpressions": [json.decode(json.encode(each)) for each in self.requirements]}

    def __and__(self, other: "Selector") -> "Selector":
        return Selector(self.requirements + other.requirements)


NOTHING = Selector((Requirement("", "In"),))


class WireSelector(Wire, frozen=True, omit_defaults=True):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()


def parse_selector(wire: WireSelector | None) -> Selector:
    """An absent selector matches nothing; an empty one matches everything."""
    if wire is None:
        return NOTHING
    return shared(Selector.equal_to(wire.match_labels) & Selector(wire.match_expressions))


class NodeTerm(Wire, frozen=True):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    def matches(self, name: str, labels: Labels) -> bool:
        return (
            bool(self.match_expressions or self.match_fields)
            and all(each.matches(labels) for each in self.match_expressions)
            and all(each.matches({"metadata.name": name}) for each in self.match_fields)
        )


class NodeAffinity(Wire, frozen=True):
    """A node matches if any one of these terms matches."""

    node_selector_terms: tuple[NodeTerm, ...] = ()

    def matches(self, name: str, labels: Labels) -> bool:
        return any(term.matches(name, labels) for term in self.node_selector_terms)
