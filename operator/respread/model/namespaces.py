"""Namespaces, which selectors match by their labels."""

from msgspec import convert

from respread.model.objects import Json, Labels, Record, WireObject


class Namespace(Record, frozen=True, kw_only=True):
    labels: Labels
    deleting: bool


def parse_namespace(body: Json) -> Namespace:
    metadata = convert(body, WireObject).metadata
    return Namespace(
        **metadata.identity(),
        labels=metadata.labels,
        deleting=metadata.deletion_timestamp is not None,
    )
