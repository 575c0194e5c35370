"""The shape of a row in the table of reasons, which is reasons.py."""

from enum import IntEnum, StrEnum
from typing import Self


class Urgency(IntEnum):
    """The order in which `respread status` lists things."""

    DATA_AT_RISK = 0
    DOWN = 1
    OPERATOR = 2
    POLICY = 3
    BLOCKED = 4
    UNDER_WAY = 5
    WAITING = 6
    AT_RISK = 7
    NONE = 8
    """Not listed."""

    @property
    def needs_a_person(self) -> bool:
        return self < Urgency.UNDER_WAY


class Reason(StrEnum):
    """A member is a string, with its urgency and remedy. Its docstring is its meaning."""

    urgency: Urgency
    remedy: str
    """What to do. It may hold {policy}, {namespace} and {node}, and a command after a colon."""

    def __new__(cls, word: str, urgency: Urgency = Urgency.NONE, remedy: str = "") -> Self:
        member = str.__new__(cls, word)
        member._value_ = word
        member.urgency, member.remedy = urgency, remedy
        return member

    @property
    def needs_a_person(self) -> bool:
        return self.urgency.needs_a_person
