"""Every reason that Respread gives. Status, Events, metrics and docs all use these words."""

from enum import StrEnum


class Unmet(StrEnum):
    """Why a workload's goals are unmet right now. Those that need a person come first."""

    UNREADABLE_RECORD = "UnreadableRecord"
    BACKING_OFF = "BackingOff"
    REPACKED = "Repacked"
    OVERLAPPING_BUDGETS = "OverlappingBudgets"
    BLOCKED_BY_BUDGET = "BlockedByBudget"
    CANNOT_SURGE = "CannotSurge"
    CANNOT_MIGRATE = "CannotMigrate"
    NO_EXACT_STEERING = "NoExactSteering"
    COULD_LAND_WORSE = "CouldLandWorse"
    DOES_NOT_FIT = "DoesNotFit"
    CANNOT_JUDGE = "CannotJudge"
    UNMOVABLE = "Unmovable"
    NO_HELPFUL_MOVE = "NoHelpfulMove"
    DEGRADED = "Degraded"
    OBSERVING = "Observing"
    PAUSED = "Paused"
    MOVES_PAUSED = "MovesPaused"
    OUTSIDE_WINDOW = "OutsideWindow"
    HOURLY_LIMIT = "HourlyLimit"
    TOO_MANY_MOVES = "TooManyMoves"
    STALE_VIEW = "StaleView"
    WAITING_FOR_ROOM = "WaitingForRoom"
    WAITING_TO_MIGRATE = "WaitingToMigrate"
    DRAINING = "Draining"
    ROLLING_OUT = "RollingOut"
    NODE_NOT_STABLE = "NodeNotStable"
    SETTLING = "Settling"
    MOVING = "Moving"

    @property
    def needs_a_person(self) -> bool:
        return list(Unmet).index(self) < list(Unmet).index(Unmet.OBSERVING)

    @property
    def passes_by_itself(self) -> bool:
        return list(Unmet).index(self) >= list(Unmet).index(Unmet.STALE_VIEW)

    @property
    def has_a_deadline(self) -> bool:
        """Whether it is a wait that nobody asked for. A move under way has its own deadline."""
        return self == Unmet.TOO_MANY_MOVES or (self.passes_by_itself and self != Unmet.MOVING)


class Cause(StrEnum):
    """What a move sets out to repair."""

    SKEW = "Skew"
    BROKEN_ANTI_AFFINITY = "BrokenAntiAffinity"
    LOAD = "Load"


class Outcome(StrEnum):
    """How a move ended."""

    IMPROVED = "Improved"
    LANDED_NO_BETTER = "LandedNoBetter"
    TIMED_OUT = "TimedOut"
    EVICTION_REFUSED = "EvictionRefused"
    MIGRATION_FAILED = "MigrationFailed"
    WITHDRAWN = "Withdrawn"
    INTERRUPTED = "Interrupted"


class Refusal(StrEnum):
    """Why the API server did not grant an eviction."""

    BUDGET = "DisruptionBudget"
    SEVERAL_BUDGETS = "SeveralBudgets"
    TRY_LATER = "TryLater"
    DENIED = "Denied"
    POD_CHANGED = "PodChanged"

    @property
    def is_final(self) -> bool:
        return self in (Refusal.SEVERAL_BUDGETS, Refusal.DENIED)


class Hold(StrEnum):
    """Why a stranded workload is not released. The one that says most about an outage is first."""

    STORM = "Storm"
    NO_PROOF = "NoProof"
    SHARED_VOLUME = "SharedVolume"
    KUBELET_ALIVE = "KubeletAlive"
    FENCING = "Fencing"
    FINALIZER = "Finalizer"
    SETTLING = "Settling"
    RELEASE_NEVER = "ReleaseNever"
    OBSERVING = "Observing"
    PAUSED = "Paused"


class Fate(StrEnum):
    """What has become of a workload that an outage caught."""

    STRANDED = "Stranded"
    RESTARTING = "Restarting"
    STALLED = "Stalled"
    WILL_NOT_RESTART = "WillNotRestart"
    RUNNING = "Running"
    LEFT_TO_OWNER = "LeftToOwner"
    NOT_WANTED = "NotWanted"
    NODE_RETURNED = "NodeReturned"

    @property
    def is_final(self) -> bool:
        return self in (Fate.RUNNING, Fate.LEFT_TO_OWNER, Fate.NOT_WANTED, Fate.NODE_RETURNED)


class Gap(StrEnum):
    """How a DaemonSet fails to cover a node."""

    WOULD_NOT_RETURN = "WouldNotReturn"
    KEPT_OFF = "KeptOff"
    NO_READY_POD = "NoReadyPod"


class PolicyReason(StrEnum):
    """The reasons of a policy's conditions."""

    ENFORCING = "Enforcing"
    OBSERVING = "Observing"
    PAUSED = "Paused"
    INVALID_PAUSE = "InvalidPause"
    INVALID_SPEC = "InvalidSpec"
    GOALS_MET = "GoalsMet"
    GOALS_UNMET = "GoalsUnmet"
    UNKNOWN_TOPOLOGY_KEY = "UnknownTopologyKey"
    WITHIN_BAND = "WithinBand"
    OUTSIDE_BAND = "OutsideBand"
    LOAD_BLOCKED = "LoadBlocked"
    NO_METRICS = "NoMetrics"
    NO_POOL = "NoPool"
    NO_WORKLOADS = "NoWorkloads"
    ALL_HANDLED = "AllHandled"
    PODS_UNHANDLED = "PodsUnhandled"
    NOTHING_SELECTED = "NothingSelected"
    ADMISSION_POLICY_WORKS = "AdmissionPolicyWorks"
    ADMISSION_POLICY_MISSING = "AdmissionPolicyMissing"
    ADMISSION_POLICY_FAILS = "AdmissionPolicyFails"
    NOT_ASKED_FOR = "NotAskedFor"
    NO_VETO = "NoVeto"
    VETO_FOUND = "VetoFound"
    MAY_MOVE = "MayMove"
    MOVES_PAUSED = "MovesPaused"
    OUTSIDE_WINDOW = "OutsideWindow"
    HOURLY_LIMIT = "HourlyLimit"
    GUARD_MISSING = "GuardMissing"
    FENCES_WORK = "FencesWork"
    LEVELS_BROKEN = "LevelsBroken"
    NODES_UNFENCEABLE = "NodesUnfenceable"
    NOT_CHECKED = "NotChecked"
    CANNOT_CHECK = "CannotCheck"
    STALE_VIEW = "StaleView"
    NO_GAPS = "NoGaps"
    GAPS_FOUND = "GapsFound"
    SURVIVES = "Survives"
    WOULD_NOT_SURVIVE = "WouldNotSurvive"
    NOT_TRIED = "NotTried"
    CANNOT_TELL = "CannotTell"
