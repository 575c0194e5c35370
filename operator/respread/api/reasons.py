"""The table of reasons: each word that Respread reports, with its urgency, remedy and meaning.

Status, Events, metrics and the commands take their words from here, and `make crds` writes
docs/reference/reasons.md from it. Programs read the words, so a word never changes.
"""

from enum import StrEnum

from respread.api.reason import Reason, Urgency

EDIT = "kubectl edit placementpolicy {policy}"
_ANNOTATE = "kubectl annotate placementpolicy {policy}"
_MOVES = "kubectl get podmoves -n {namespace}"
_PDBS = "kubectl get pdb -n {namespace}"
_CONFIRM = "respread confirm-off {node}"
_FENCE_CHECK = "respread fence-check"
_FAIL_EACH = "respread plan --fail-each node"

# fmt: off

class Unmet(Reason):
    """Why a workload that misses a goal is not moved right now. A policy's status lists workloads
    in the order of these reasons."""

    UNREADABLE_RECORD = "UnreadableRecord", Urgency.BLOCKED, (
        f"upgrade Respread, or delete that PodMove: {_MOVES}")
    """This version cannot read one of the workload's PodMoves."""
    BACKING_OFF = "BackingOff", Urgency.BLOCKED, (
        f"remove the cause, then wait or delete the failed PodMoves: {_MOVES}")
    """Moves wait, because one has failed or two were cancelled since the last success. The wait is
    `retryAfter`, doubled for each further failure, up to 24h."""
    REPACKED = "Repacked", Urgency.BLOCKED, (
        "stop whatever packs its replicas together, such as an autoscaler or a descheduler")
    """The workload keeps piling up again, so its moves wait: something has undone as many of the
    last hour's moves as it has replicas, and at least two. The drain or outage of a node that
    still exists does not count, if the operator has seen it."""
    OVERLAPPING_BUDGETS = "OverlappingBudgets", Urgency.BLOCKED, (
        f"let only one PodDisruptionBudget select its pods: {_PDBS}")
    """Two PodDisruptionBudgets select its pods, so every eviction is refused."""
    BLOCKED_BY_BUDGET = "BlockedByBudget", Urgency.BLOCKED, (
        f"let that PodDisruptionBudget allow a disruption: {_PDBS}")
    """Its PodDisruptionBudget allows no disruption."""
    CANNOT_SURGE = "CannotSurge", Urgency.BLOCKED, (
        f"remove the obstacle in the message, or set method: SurgeOrEvict: {EDIT}")
    """The method `Surge` starts an extra replica first, and that is unsafe or impossible here."""
    CANNOT_MIGRATE = "CannotMigrate", Urgency.BLOCKED, (
        "remove the obstacle in the message, or restart the VM elsewhere")
    """No VM whose move would help can be live-migrated."""
    NO_EXACT_STEERING = "NoExactSteering", Urgency.BLOCKED, (
        f"install the steering admission policy, or set steering: Auto: {EDIT}")
    """The policy has `steering: Nominate`, which does not work in this cluster or for this
    workload, so the pod is not moved."""
    COULD_LAND_WORSE = "CouldLandWorse", Urgency.BLOCKED, "install the steering admission policy"
    """The pod is not moved, because the scheduler could put its replacement on a node that makes
    things worse. Only `Nominate` steering picks the exact node."""
    DOES_NOT_FIT = "DoesNotFit", Urgency.BLOCKED, (
        "remove what keeps the pod off one of those nodes, or add a node")
    """Every better node fails a scheduler filter, or has a soft taint that the pod does not
    tolerate, or one of `avoidNodeConditions`. Or the move would break another pod's required pod
    affinity."""
    CANNOT_JUDGE = "CannotJudge", Urgency.BLOCKED, "move a replica by hand"
    """Respread cannot predict where the pod fits. It uses another scheduler, resource claims, a
    resource that no node lists as allocatable, scheduling gates, a scheduling group, `nodeName`, an
    ephemeral volume or an inline disk. Or the better node lacks a declared feature of its own."""
    UNMOVABLE = "Unmovable", Urgency.BLOCKED, "remove the obstacle that the message names"
    """No replica whose move would help may be moved. For example, it is the only replica, is
    annotated to stay, or writes to a hostPath volume. The message says which."""
    NO_HELPFUL_MOVE = "NoHelpfulMove", Urgency.BLOCKED, f"add a node, or relax a goal: {EDIT}"
    """No move would help without harming a more important goal. For load, it can also be that no
    movable pod is of a size that helps."""
    DEGRADED = "Degraded", Urgency.BLOCKED, (
        "get every replica Ready: kubectl get pods -n {namespace}")
    """A replica is Pending, not Ready or missing."""
    OBSERVING = "Observing", Urgency.WAITING, f"set mode: Enforce: {EDIT}"
    """The policy only observes. The message names the move it would make."""
    PAUSED = "Paused", Urgency.WAITING, f"wait, or: {_ANNOTATE} respread.io/paused-until-"
    """The policy is paused by `respread.io/paused-until`, or is invalid."""
    MOVES_PAUSED = "MovesPaused", Urgency.WAITING, (
        f"wait, or: {_ANNOTATE} respread.io/moves-paused-until-")
    """The policy's moves are paused, or a window or pause time is invalid."""
    OUTSIDE_WINDOW = "OutsideWindow", Urgency.WAITING, f"wait, or change spread.windows: {EDIT}"
    """None of the policy's `windows` is open."""
    HOURLY_LIMIT = "HourlyLimit", Urgency.WAITING, f"wait, or raise maxMovesPerHour: {EDIT}"
    """The policy has begun `maxMovesPerHour` moves in the last hour."""
    ON_PROBATION = "OnProbation", Urgency.WAITING, (
        "wait, or once that node is repaired: kubectl annotate node NODE respread.io/outages-")
    """The better node has had two or more unplanned outages within a day, so it has to stay Ready
    for longer than `stableFor` before a pod is moved to it."""
    NO_PREFERRED_ROOM = "NoPreferredRoom", Urgency.WAITING, (
        "make room on the nodes that the pod prefers, or leave it where it is")
    """A replica prefers other nodes to its own, and fits on none of them now."""
    TOO_MANY_MOVES = "TooManyMoves", Urgency.WAITING, f"wait, or raise maxConcurrentMoves: {EDIT}"
    """All `maxConcurrentMoves` slots are taken."""
    STALE_VIEW = "StaleView", Urgency.WAITING, (
        "wait for the operator to see the cluster again: respread status")
    """A watch that this move depends on is down, or exact steering has not been tested yet."""
    WAITING_FOR_ROOM = "WaitingForRoom", Urgency.WAITING
    """The free capacity on the destination node is needed for another move, or a terminating pod
    still holds it."""
    WAITING_TO_MIGRATE = "WaitingToMigrate", Urgency.WAITING
    """Someone else is migrating one of the workload's VMs, or KubeVirt has no migration slot to
    spare. Respread leaves the last slot of a limit above 1 free for drains."""
    DRAINING = "Draining", Urgency.WAITING, "finish the drain, or uncordon that node"
    """A replica is on a node that is cordoned, or that an autoscaler is removing, so no replica is
    moved: a drain may need the disruptions that the PodDisruptionBudget allows. Moves for load also
    wait for `load.quietFor` after a node of their pool was cordoned or uncordoned."""
    ROLLING_OUT = "RollingOut", Urgency.WAITING
    """A rollout or scaling is under way."""
    NODE_NOT_STABLE = "NodeNotStable", Urgency.WAITING
    """The better node has been Ready for less than `stableFor`. Moves for load also wait for
    `load.quietFor` after a node of their pool went down or became Ready."""
    SETTLING = "Settling", Urgency.WAITING
    """Within `stableFor`, the workload changed, or got a new or newly Ready pod other than by a
    move. A move for load also waits if the pod was just moved, the imbalance is new, or replicas
    are still to be spread."""
    MOVING = "Moving"
    """A move is about to begin, is under way, or is being undone."""

    @property
    def passes_by_itself(self) -> bool:
        return list(Unmet).index(self) >= list(Unmet).index(Unmet.STALE_VIEW)

    @property
    def has_a_deadline(self) -> bool:
        """Whether this wait should end by itself, and so counts as overdue if it lasts too long.

        Pauses, windows and the hourly limit were asked for, so they have no deadline. A move under
        way has its own.
        """
        return self == Unmet.TOO_MANY_MOVES or (self.passes_by_itself and self != Unmet.MOVING)


class Cause(StrEnum):
    """What a move sets out to repair."""

    SKEW = "Skew"
    BROKEN_ANTI_AFFINITY = "BrokenAntiAffinity"
    LOAD = "Load"
    NODE_AFFINITY = "NodeAffinity"
    NODE_TAINTS = "NodeTaints"
    POD_AFFINITY = "PodAffinity"
    TOPOLOGY_SPREAD = "TopologySpread"
    PREFERRED_NODE_AFFINITY = "PreferredNodeAffinity"
    DRAIN = "Drain"
    MAKE_ROOM = "MakeRoom"


class DrainState(Reason):
    """Why a node that is being drained still has pods of a policy."""

    NODE_DOWN = "NodeDownInDrain", Urgency.DOWN, "kubectl describe node {node}"
    """The node stopped being Ready before it was empty, so its remaining pods may be down. A
    cordoned node is not fenced."""
    BLOCKED = "DrainBlocked", Urgency.BLOCKED, "respread plan --drain {node}"
    """Respread will not move some of the pods. The message says why for the first."""
    EMPTYING = "Emptying", Urgency.UNDER_WAY, "respread plan --drain {node}"
    """The pods are leaving, or wait for their turn."""


class Shortage(Reason):
    """Why a pod that the scheduler cannot place is still Pending."""

    NO_NODE_SUITS = "NoNodeSuits", Urgency.BLOCKED, (
        "remove what keeps the pod off one of those nodes, or add a node")
    """No node would take the pod even if it had room, because of a selector, a taint, a volume or
    the like. Or Respread cannot predict where the pod fits."""
    NO_WAY = "NoWayToMakeRoom", Urgency.BLOCKED, "add a node, or lower the pod's requests"
    """The pod lacks only resources, and no way was found to free them with up to five moves off one
    node."""
    MAKE_ROOM_OFF = "MakeRoomOff", Urgency.BLOCKED, f"set spread.makeRoom: true: {EDIT}"
    """The moves in the message would place the pod, but `makeRoom` is off in its policy, or in that
    of a pod that would have to move."""
    BACKING_OFF = "RoomBackingOff", Urgency.BLOCKED, (
        f"remove the cause, then wait or delete those PodMoves: {_MOVES}")
    """Earlier moves for this pod failed, or did not get it a node. The wait is `retryAfter`,
    doubled for each further try, up to 24h."""
    MOVE_HELD = "RoomMoveHeld", Urgency.BLOCKED, "remove the obstacle that the message names"
    """The moves in the message would place the pod, but a pause, a window, an hourly limit or mode
    Observe holds them back."""
    MAKING_ROOM = "MakingRoom", Urgency.UNDER_WAY
    """Pods are moving to make room for it, or will once its turn has come."""
    BEING_SCHEDULED = "BeingScheduled", Urgency.WAITING
    """The pod has been unschedulable for less than `stableFor`, or fits once terminating pods are
    gone, or the scheduler or an autoscaler is already making room for it."""


class Outcome(Reason):
    """How a move ended."""

    IMPROVED = "Improved"
    """Succeeded: the new pod is available in a better place."""
    LANDED_NO_BETTER = "LandedNoBetter"
    """Failed: the new pod landed where it does not help. A move for load has to land on the chosen
    node."""
    TIMED_OUT = "TimedOut"
    """Failed: the new pod was not available, or the migration had not finished, within
    `moveTimeout` plus `minReadySeconds` and the old pod's grace period."""
    EVICTION_REFUSED = "EvictionRefused"
    """Failed: the API server refused the eviction for good, or until the timeout."""
    MIGRATION_FAILED = "MigrationFailed"
    """Failed: KubeVirt refused or failed the migration, or either node went down."""
    WITHDRAWN = "Withdrawn"
    """Cancelled: the move was no longer wanted or safe, before the pod was evicted."""
    INTERRUPTED = "Interrupted"
    """Cancelled: the workload was deleted, or changed after the eviction. Or someone else deleted
    the pod or the migration, undid the surge, or stopped the VM."""


class Refusal(Reason):
    """Why the API server refused an eviction."""

    BUDGET = "DisruptionBudget"
    """A PodDisruptionBudget allows no disruption now. Retried until the move's timeout."""
    SEVERAL_BUDGETS = "SeveralBudgets"
    """Two PodDisruptionBudgets select the pod. The move fails."""
    TRY_LATER = "TryLater"
    """HTTP 429 from throttling or a webhook, not from a PodDisruptionBudget. Retried until the
    move's timeout."""
    DENIED = "Denied"
    """An admission rule forbids it. The move fails."""
    POD_CHANGED = "PodChanged"
    """The pod is gone, or another has its name. The move is interrupted."""

    @property
    def is_final(self) -> bool:
        return self in (Refusal.SEVERAL_BUDGETS, Refusal.DENIED)


class Hold(Reason):
    """Why the pods of a workload on a failed node are not released (force-deleted) yet. A
    NodeFailover reports the first reason that applies."""

    STORM = "Storm", Urgency.DOWN, (
        f"repair the common cause, or power the machine off and: {_CONFIRM}")
    """More than `maxUnhealthyNodes` of the policy's nodes are not Ready, so Respread fences none,
    and releases pods only once a person confirms that their machine is off."""
    NO_PROOF = "NoProof", Urgency.DOWN, f"power the machine off, then: {_CONFIRM}"
    """Nothing proves that the machine is off. Also reported while the Node or one of its
    NodeFailovers cannot be read."""
    SHARED_VOLUME = "SharedVolume", Urgency.DOWN, f"power the machine off, then: {_CONFIRM}"
    """The pod writes to a volume that another node could write to as well, so even `release:
    AfterTimeout` waits for proof that the machine is off."""
    KUBELET_ALIVE = "KubeletAlive", Urgency.DOWN, "repair the node, or power it off"
    """The kubelet reports Ready=False or renews its Lease, so its pods may be running."""
    FENCING = "Fencing", Urgency.UNDER_WAY
    """Respread is powering this node off, waits for the node's watchdog to reset it, or is fencing
    `maxConcurrent` other nodes first."""
    FINALIZER = "Finalizer", Urgency.DOWN, "repair the controller that owns the finalizer"
    """The pod is deleted, but a finalizer keeps it. Respread never removes one."""
    SETTLING = "Settling", Urgency.UNDER_WAY
    """Respread waits for `failover.after`, so that live nodes can report again: a `Storm` has
    ended, the operator or the policy is new, or the API server was unreachable for over 10 s.
    `respread confirm-off` skips that wait. Also reported while a watch is down, or until the node
    has been down for this policy's `after`."""
    RELEASE_NEVER = "ReleaseNever", Urgency.DOWN, (
        f"repair the node, or change failover.release: {EDIT}")
    """The policy has `release: Never`."""
    OBSERVING = "Observing", Urgency.DOWN, f"set mode: Enforce: {EDIT}"
    """The policy only observes, so the pod is neither force-deleted nor labelled as stranded."""
    PAUSED = "Paused", Urgency.DOWN, f"wait, or: {_ANNOTATE} respread.io/paused-until-"
    """The policy is paused or invalid, so the pod is neither force-deleted nor labelled as
    stranded."""


class Fate(Reason):
    """What has become of a workload that was on a failed node."""

    STRANDED = "Stranded"
    """The workload's old pod still exists on the failed node."""
    RESTARTING = "Restarting"
    """The old pod is gone, and no new one is Ready yet."""
    STALLED = "Stalled", Urgency.DOWN, "see the message for what holds up the new pod"
    """The old pod has been gone for longer than `failover.after`, and no new one is Ready. A new
    pod that lands on the dead node is not force-deleted again."""
    WILL_NOT_RESTART = "WillNotRestart", Urgency.DOWN, "start it by hand, as the message says"
    """The VM's runStrategy is Manual or Once, or it has no VirtualMachine."""
    RUNNING = "Running"
    """The workload has a new pod that is Ready. The field `node` says where."""
    LEFT_TO_OWNER = "LeftToOwner"
    """Respread has stopped tracking the workload: its VirtualMachineInstanceReplicaSet starts
    another VM under a new name, its custom controller made no new pod before the node returned, or
    the Node was deleted."""
    NOT_WANTED = "NotWanted"
    """The workload was stopped, scaled down or deleted, so no new pod is expected."""
    NODE_RETURNED = "NodeReturned"
    """The node became Ready again while the workload's old pod was still there."""

    @property
    def is_final(self) -> bool:
        return self in (Fate.RUNNING, Fate.LEFT_TO_OWNER, Fate.NOT_WANTED, Fate.NODE_RETURNED)


class Downtime(Reason):
    """Why a workload is down, or short of a replica."""

    STRANDED = "Stranded", Urgency.DOWN, "get the node back, or see: respread status"
    """A pod is on a node that is not Ready, and nothing replaces it unless a person acts."""
    FAILING = "Failing", Urgency.DOWN, "see what fails: kubectl describe pods -n {namespace}"
    """A container keeps exiting or cannot be started, as with CrashLoopBackOff. Or a VM has failed,
    and does not restart by itself."""
    UNSCHEDULABLE = "Unschedulable", Urgency.WAITING, (
        "make room, add a node, or remove what keeps the pod off the nodes")
    """The scheduler finds no node for a pod."""
    NODE_DOWN = "NodeDown", Urgency.UNDER_WAY
    """A pod is on a node that is not Ready. Kubernetes or a failover policy will replace it."""
    NOT_READY = "NotReady", Urgency.WAITING, (
        "wait, or see what it waits for: kubectl describe pods -n {namespace}")
    """A pod is starting, or fails its readiness probe."""
    NO_POD = "NoPod", Urgency.WAITING, (
        "see why its controller creates no pod: kubectl get events -n {namespace}")
    """The workload has fewer pods than it wants: a new pod is refused, an old one is in the way, or
    its controller has not acted."""


class Gap(Reason):
    """How a DaemonSet fails to cover a node."""

    WOULD_NOT_RETURN = "WouldNotReturn"
    """The DaemonSet's pod is on the node, but does not tolerate one of its taints, so a replacement
    could not be scheduled there."""
    KEPT_OFF = "KeptOff"
    """The DaemonSet has no pod on the node, because it does not tolerate one of the node's
    taints."""
    NO_READY_POD = "NoReadyPod"
    """The DaemonSet has no Ready pod on the node, although the node has been Ready, and the pod or
    else the DaemonSet has existed, for five minutes."""


class PolicyReason(Reason):
    """The reasons of a policy's conditions."""

    ENFORCING = "Enforcing"
    """Ready=True: the policy acts."""
    OBSERVING = "Observing"
    """Ready=True: its mode is Observe."""
    PAUSED = "Paused"
    """Ready=True: the policy only observes, until the time in `respread.io/paused-until`."""
    INVALID_PAUSE = "InvalidPause", Urgency.POLICY
    """Ready=False: a pause annotation is not an RFC 3339 time. The pause applies until it is
    corrected."""
    INVALID_SPEC = "InvalidSpec", Urgency.POLICY
    """Ready=False: this version cannot read the spec, so the policy acts on nothing. If only a
    window is invalid, failover goes on."""
    GUARD_MISSING = "GuardMissing", Urgency.POLICY
    """Guarded=False: the admission policies that limit what the operator may write are not in
    force, or cannot be tested. When they are in force, the condition Guarded is absent."""
    ALL_UP = "AllUp"
    """Available=True: every selected workload has its replicas Ready, but for some that are still
    starting."""
    WORKLOADS_DOWN = "WorkloadsDown"
    """Available=False: a selected workload has no Ready replica. `status.availability.worst` says
    why, and since when."""
    REPLICAS_DOWN = "ReplicasDown"
    """Available=False: every selected workload serves, but some are short of a replica."""
    ALL_HANDLED = "AllHandled"
    """Handled=True: every selected pod that could be spread or failed over is handled, by this
    policy or another."""
    PODS_UNHANDLED = "PodsUnhandled", Urgency.POLICY
    """Handled=False: some pods that this policy selects are not spread, or not failed over, by any
    policy. The message names the kinds or nodes that are left out."""
    NOTHING_SELECTED = "NothingSelected", Urgency.POLICY
    """Handled=False: a selector matches nothing."""
    GOALS_MET = "GoalsMet"
    """Balanced=True: every workload that this policy spreads meets its goals."""
    GOALS_UNMET = "GoalsUnmet"
    """Balanced=False: some workloads miss a goal. `status.spread.worst` says which, and why."""
    NO_WORKLOADS = "NoWorkloads"
    """Balanced=Unknown: the policy selects no workload to spread. Not reported if it selects some
    and loses them all to other policies."""
    UNKNOWN_TOPOLOGY_KEY = "UnknownTopologyKey", Urgency.POLICY
    """Balanced=Unknown: the `topologyKey` of one of the goals is not a label of any node."""
    WITHIN_BAND = "WithinBand"
    """LoadBalanced=True: the load of every eligible node in the pool is in the band, that is,
    within `load.tolerance` of the pool's mean."""
    OUTSIDE_BAND = "OutsideBand", Urgency.WAITING
    """LoadBalanced=False: moves for load are under way, or wait to bring nodes within
    `load.tolerance` of the mean."""
    LOAD_BLOCKED = "LoadBlocked", Urgency.BLOCKED
    """LoadBalanced=False: some nodes' load is not within `load.tolerance` of the mean, and a person
    has to remove what blocks the moves."""
    NO_METRICS = "NoMetrics", Urgency.POLICY
    """LoadBalanced=Unknown: the metrics are missing, partial or stale."""
    NO_POOL = "NoPool", Urgency.POLICY
    """LoadBalanced=Unknown: `load.nodeSelector` matches no eligible node, `load.resources` lists
    a resource that no eligible node has, or the pool's pods request none of them."""
    MAY_MOVE = "MayMove"
    """MovesAllowed=True: `moves-paused-until`, `windows` and `maxMovesPerHour` allow moves now.
    `mode: Observe` and `paused-until` show in the condition Ready instead."""
    MOVES_PAUSED = "MovesPaused"
    """MovesAllowed=False: `moves-paused-until` is in the future, or that time or a window is
    invalid."""
    OUTSIDE_WINDOW = "OutsideWindow"
    """MovesAllowed=False: no window is open."""
    HOURLY_LIMIT = "HourlyLimit"
    """MovesAllowed=False: `maxMovesPerHour` is reached."""
    ADMISSION_POLICY_WORKS = "AdmissionPolicyWorks"
    """ExactSteering=True: the steering admission policy works, so a move can nominate the node for
    its new pod."""
    ADMISSION_POLICY_MISSING = "AdmissionPolicyMissing"
    """ExactSteering=False: the steering admission policy or its binding is not installed."""
    ADMISSION_POLICY_FAILS = "AdmissionPolicyFails"
    """ExactSteering=False: the steering admission policy is installed but has no effect, or cannot
    be tested."""
    NOT_ASKED_FOR = "NotAskedFor"
    """ExactSteering=False: `steering` is `SoftTaint` or `None`."""
    NO_VETO = "NoVeto"
    """Vetoed=False: no other policy would stop its failover."""
    VETO_FOUND = "VetoFound", Urgency.POLICY
    """Vetoed=True: other policies would stop this one from fencing or tainting some nodes.
    `status.failover.vetoedBy` names them."""
    FENCES_WORK = "FencesWork"
    """Fenceable=True: on every node, every fence level (a BMC, a set of fence agents, or the
    watchdog) passed its last check. A check powers nothing off."""
    LEVELS_BROKEN = "LevelsBroken", Urgency.POLICY, f"{_FENCE_CHECK}"
    """Fenceable=True: every node has a way to be fenced that works, but on some nodes another way
    fails its check."""
    NODES_UNFENCEABLE = "NodesUnfenceable", Urgency.POLICY, f"{_FENCE_CHECK}"
    """Fenceable=False: the nodes in the message have no BMC, fence agent or watchdog that works."""
    NOT_CHECKED = "NotChecked", Urgency.WAITING
    """Fenceable=Unknown: some nodes have not been checked or are not Ready, or there is no node to
    fence."""
    CANNOT_CHECK = "CannotCheck", Urgency.POLICY, f"{_FENCE_CHECK}"
    """Fenceable=Unknown: the fence Secrets cannot be read."""
    SURVIVES = "Survives"
    """Survivable=True: if any one node failed, or any one zone under a zone goal, each selected
    workload would keep serving, or come back without a person."""
    WOULD_NOT_SURVIVE = "WouldNotSurvive", Urgency.AT_RISK, f"{_FAIL_EACH}"
    """Survivable=False: the failure of some node or zone would leave a workload down until a person
    acts. The message names the worst failure."""
    NOT_TRIED = "NotTried"
    """Survivable=Unknown: the first simulation for this spec or this leader has not finished. A new
    leader keeps an earlier `WouldNotSurvive`."""
    CANNOT_TELL = "CannotTell", Urgency.AT_RISK, f"{_FAIL_EACH}"
    """Survivable=Unknown: a pod cannot be judged, replicas that may vote would lose their majority,
    an object cannot be read, or no node is up."""
    NO_GAPS = "NoGaps"
    """Covered=True: every selected DaemonSet has a Ready pod on each Ready node that it should run
    on, and tolerates that node's taints. Temporary and control-plane taints are ignored, as are
    pods that are still starting."""
    GAPS_FOUND = "GapsFound", Urgency.POLICY
    """Covered=False: some DaemonSets lack a Ready pod on a node, or could not replace their pod
    there. `status.coverage.worst` names them."""
    STALE_VIEW = "StaleView", Urgency.POLICY
    """Unknown, for any condition of `spread`, `failover` or `coverage`: a watch that the condition
    depends on is down, or its first result is still to come."""
