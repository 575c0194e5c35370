"""The CRDs take whatever the released ones took, and give it the same meaning."""

import copy
import re

import pytest
import yaml

from tests.support.released_version import ROOT

PLURALS = ("placementpolicies", "podmoves", "nodefailovers")
UPPER = ("maximum", "maxItems", "maxLength", "maxProperties")
LOWER = ("minimum", "minItems", "minLength", "minProperties")
FIXED = ("type", "format", "x-kubernetes-int-or-string", "x-kubernetes-list-type")


def definition(root, plural):
    return yaml.safe_load((root / f"crds/{plural}.yaml").read_text())["spec"]


def version(spec):
    (found,) = (each for each in spec["versions"] if each["name"] == "v1alpha1")
    return found


def narrowings(old, new, path=""):
    """A new rule or pattern cannot be judged, so it counts as one."""
    if new is None:
        yield f"{path} is gone"
        return
    words_of_old = old.get("enum", ())
    always_true = tuple(f"has(self.{name}) || " for name in old.get("required", ()))
    widened = tuple(f"{rule} || " for rule in rules(old))
    kept = {
        **{key: new.get(key) == old.get(key) for key in FIXED},
        **{key: key not in new or new[key] >= old.get(key, float("inf")) for key in UPPER},
        **{key: key not in new or new[key] <= old.get(key, float("-inf")) for key in LOWER},
        "enum": "enum" not in new or set(new["enum"]) >= set(old.get("enum", [None])),
        "pattern": new.get("pattern") in (None, old.get("pattern")),
        "required": set(new.get("required", ())) <= set(old.get("required", ())),
        "default": "default" in new or "default" not in old,
        "rules": all(rule.startswith(always_true + widened) for rule in rules(new) - rules(old)),
    }
    if words_of_old and "pattern" in new:  # The API server judges its rules, in test_policies.py.
        takes_all = all(re.search(new["pattern"], word) for word in words_of_old)
        kept |= dict.fromkeys(("pattern", "rules", "maxLength"), takes_all)
    yield from (f"{path}: {key}" for key, holds in kept.items() if not holds)
    for name, field in old.get("properties", {}).items():
        yield from narrowings(field, new.get("properties", {}).get(name), f"{path}.{name}")
    for key in old.keys() & {"items", "additionalProperties"}:
        yield from narrowings(old[key], new.get(key), f"{path}[]")


def rules(schema):
    return {each["rule"] for each in schema.get("x-kubernetes-validations", ())}


@pytest.mark.parametrize("plural", PLURALS)
def test_nothing_is_renamed_removed_or_narrowed(release, plural):
    old, new = definition(release, plural), definition(ROOT, plural)
    assert (new["group"], new["scope"]) == (old["group"], old["scope"])
    assert old["names"].items() <= new["names"].items()
    old, new = version(old), version(new)
    assert (new["served"], new["subresources"]) == (True, old["subresources"])
    assert all(each in new["additionalPrinterColumns"] for each in old["additionalPrinterColumns"])
    assert list(narrowings(*(each["schema"]["openAPIV3Schema"] for each in (old, new)))) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda fields: fields.pop("priority"),
        lambda fields: fields["mode"]["enum"].pop(),
        lambda fields: fields["priority"].update(minimum=0),
        lambda fields: fields["mode"].pop("default"),
        lambda fields: fields["spread"].update({"x-kubernetes-validations": [{"rule": "false"}]}),
        lambda fields: fields["spread"].update(required=["goals"]),
        lambda fields: fields["spread"]["properties"]["goals"].update(maxItems=7),
    ],
)
def test_the_comparison_notices_a_narrowing(release, change):
    old = version(definition(release, "placementpolicies"))["schema"]["openAPIV3Schema"]
    new = copy.deepcopy(old)
    change(new["properties"]["spec"]["properties"])
    assert len(list(narrowings(old, new))) == 1
