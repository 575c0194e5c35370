"""The types of an audit's results: a finding, with its risk ID, severity and suggested fix."""

from enum import IntEnum, StrEnum

from msgspec import Struct

from respread.meta import Record


class Severity(StrEnum):
    """How serious a finding is. Members are listed from the most serious to the least."""

    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"

    def at_least(self, other: "Severity") -> bool:
        return list(Severity).index(self) <= list(Severity).index(other)


class Risk(StrEnum):
    """The ID of each kind of finding, from the most serious to the least. IDs never change."""

    NO_READY_NODE = "no-ready-node"
    STRANDED = "stranded"
    ALL_ON_ONE_NODE = "all-on-one-node"
    BROKEN_ANTI_AFFINITY = "broken-anti-affinity"
    UNSCHEDULABLE = "unschedulable"
    AGENT_WOULD_NOT_RETURN = "agent-would-not-return"
    AGENT_MISSING = "agent-missing"
    ALL_IN_ONE_ZONE = "all-in-one-zone"
    CROWDED_NODE = "crowded-node"
    CROWDED_ZONE = "crowded-zone"
    BROKEN_SPREAD_CONSTRAINT = "broken-spread-constraint"
    BROKEN_NODE_RULE = "broken-node-rule"
    BROKEN_POD_AFFINITY = "broken-pod-affinity"
    CRITICAL_SINGLE_REPLICA = "critical-single-replica"
    BLOCKED_BY_OWN_RULE = "blocked-by-own-rule"
    RULE_SELECTS_NOTHING = "rule-selects-nothing"
    BLOCKS_DRAIN = "blocks-drain"
    BUDGETS_OVERLAP = "budgets-overlap"
    BUDGET_CANNOT_COUNT = "budget-cannot-count"
    BUDGET_ALLOWS_NOTHING = "budget-allows-nothing"
    BUDGET_ON_ONE_NODE = "budget-on-one-node"
    UNEVEN_LOAD = "uneven-load"
    NO_SPREAD_RULE = "no-spread-rule"
    STRICT_SPREAD_RULE = "strict-spread-rule"

    @property
    def severity(self) -> Severity:
        if self in _CRITICAL:
            return Severity.CRITICAL
        is_advice = self in (Risk.UNEVEN_LOAD, Risk.NO_SPREAD_RULE, Risk.STRICT_SPREAD_RULE)
        return Severity.INFO if is_advice else Severity.WARNING


_CRITICAL = (Risk.NO_READY_NODE, Risk.STRANDED, Risk.ALL_ON_ONE_NODE, Risk.BROKEN_ANTI_AFFINITY)


class Step(IntEnum):
    """The order in which the user should apply fixes, and in which they are printed.

    Edits come first: a PodDisruptionBudget has to be repaired before it allows an eviction.
    """

    EDIT = 1
    EVICT = 2


class Fix(Struct, frozen=True):
    summary: str
    command: str = ""
    """A shell command that applies the fix or looks into the problem.

    Empty if there is none, as when the field to edit belongs to a custom kind.
    """
    manifest: dict[str, object] | None = None
    """What to put in Git: a patch to merge into the object, or a whole new PlacementPolicy.

    None if the fix is only a command or advice.
    """
    step: Step = Step.EDIT


class Finding(Struct, frozen=True):
    risk: Risk
    kind: str
    subject: Record
    evidence: str
    fix: Fix
