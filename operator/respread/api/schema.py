"""Building blocks of our own resources. Their docstrings become the CRDs' descriptions."""

import re
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import durationpy
import msgspec
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel

from respread.meta import Labels, Selector
from respread.meta.objects import bounded
from respread.meta.selectors import WireSelector, parse_selector

GROUP = "respread.io"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

_RULES = "x-kubernetes-validations"
_DURATION = r"^([0-9]+(\.[0-9]+)?(h|m|s|ms))+$"
_BAD_DURATION = "must be a duration from 1s to 8760h, such as 90s or 1h30m"
_BAD_VALUES = "In and NotIn need values; Exists and DoesNotExist take none"
_PERCENT = "^(100|[0-9]{1,2})%$"
_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = rf"^([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_NAME}$"


def rule(expression: str, message: str, field: str | None = None) -> dict[str, Any]:
    """A CEL rule for the API server to enforce, as a part of a JSON schema."""
    path = {"fieldPath": field} if field else {}
    return {_RULES: [{"rule": expression, "message": message} | path]}


def checked(*rules: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={_RULES: [each[_RULES][0] for each in rules]})


def require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def parse_duration(value: object) -> timedelta:
    if isinstance(value, timedelta):
        return value
    require(re.fullmatch(_DURATION, str(value)) and len(str(value)) <= 32, _BAD_DURATION)
    try:
        duration = durationpy.from_str(str(value))
    except (durationpy.DurationError, OverflowError):
        raise ValueError(_BAD_DURATION) from None
    require(timedelta(seconds=1) <= duration <= timedelta(hours=8760), _BAD_DURATION)
    return duration


Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(durationpy.to_str),
    WithJsonSchema(
        {"type": "string", "maxLength": 32, "pattern": _DURATION}
        | rule(
            "duration(self) >= duration('1s') && duration(self) <= duration('8760h')", _BAD_DURATION
        )
    ),
]
CountOrPercent = Annotated[
    Annotated[int, Field(ge=0)] | Annotated[str, Field(pattern=_PERCENT)],
    WithJsonSchema(
        {"x-kubernetes-int-or-string": True}
        | rule(
            f"type(self) == int ? self >= 0 : self.matches('{_PERCENT}')",
            "must be a count, or a percentage such as 49%",
        )
    ),
]
Percent = Annotated[str, Field(max_length=4, pattern=_PERCENT)]
Time = Annotated[AwareDatetime, AfterValidator(bounded), PlainSerializer(timestamp)]
LabelKey = Annotated[str, Field(max_length=317, pattern=_LABEL_KEY)]
LabelValue = Annotated[str, Field(max_length=63, pattern=rf"^({_NAME})?$")]


def lasting(default: str) -> Any:
    """Declares a Duration field whose default is given as text, such as "5m"."""
    return Field(default=default)


class Schema(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        populate_by_name=True,
        frozen=True,
        use_attribute_docstrings=True,
        validate_default=True,
    )

    def replace(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Reference(Schema):
    name: str
    """The object's name."""
    uid: str
    """The object's UID."""


class LabelRequirement(Schema):
    model_config = checked(
        rule(
            "(self.operator in ['In', 'NotIn']) == (size(self.values) > 0)", _BAD_VALUES, ".values"
        )
    )

    key: LabelKey
    """The label to look at."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label relates to the values."""
    values: list[LabelValue] = Field(default=[], max_length=256)
    """The values for In and NotIn."""

    @model_validator(mode="after")
    def _values_suit_the_operator(self) -> Self:
        require((self.operator in ("In", "NotIn")) == bool(self.values), _BAD_VALUES)
        return self


class LabelSelector(Schema):
    match_labels: dict[str, LabelValue] | None = Field(
        default=None,
        max_length=64,
        json_schema_extra=rule(
            "self.all(key, key.matches('^([a-z0-9.-]+/)?[A-Za-z0-9][A-Za-z0-9_.-]*$'))",
            "every key must be a label name",
        ),
    )
    """Labels that must have exactly these values."""
    match_expressions: list[LabelRequirement] | None = Field(default=None, max_length=64)
    """Requirements that must all hold."""

    @cached_property
    def parsed(self) -> Selector:
        return parse_selector(msgspec.convert(self.to_json(), WireSelector))

    def matches(self, labels: Labels) -> bool:
        return self.parsed.matches(labels)
