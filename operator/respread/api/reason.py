"""The shape of a row in the table of reasons, which is reasons.py."""

from enum import IntEnum, StrEnum
from typing import Self


class Urgency(IntEnum):
    """How urgent a problem is. `respread status` lists the lowest value first."""

    DATA_AT_RISK = 0
    DOWN = 1
    OPERATOR = 2
    POLICY = 3
    BLOCKED = 4
    UNDER_WAY = 5
    WAITING = 6
    AT_RISK = 7
    NONE = 8
    """For a reason that is no problem. `respread status` omits a condition with such a reason."""

    @property
    def needs_a_person(self) -> bool:
        return self < Urgency.UNDER_WAY


class Reason(StrEnum):
    """The base of the reason enums. Each member is a string that also has an urgency and a remedy.

    The docstring under a member is its meaning in docs/reference/reasons.md.
    """

    urgency: Urgency
    remedy: str
    """Advice for the user, which may end in a command. {policy}, {namespace} and {node} are
    placeholders."""

    def __new__(cls, word: str, urgency: Urgency = Urgency.NONE, remedy: str = "") -> Self:
        member = str.__new__(cls, word)
        member._value_ = word
        member.urgency, member.remedy = urgency, remedy
        return member

    @property
    def needs_a_person(self) -> bool:
        return self.urgency.needs_a_person
