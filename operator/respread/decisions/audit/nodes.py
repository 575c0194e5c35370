"""Checks on what nodes do to their pods: agents kept off, and guests stranded."""

from collections.abc import Iterator

from respread.decisions.audit import fixes
from respread.decisions.audit.finding import Finding, Fix, Risk
from respread.decisions.audit.survey import Survey
from respread.decisions.coverage import agent_of, describe, holes_of
from respread.model.kinds import DAEMON_SET, POD
from respread.model.nodes import OUT_OF_SERVICE
from respread.model.reasons import Gap
from respread.model.schema import LabelSelector

_EVERYWHERE = LabelSelector()


def coverage(survey: Survey) -> Iterator[Finding]:
    """Without a policy, nothing says that an agent belongs where it has never run."""
    snapshot = survey.snapshot
    for daemon_set in snapshot.daemon_sets:
        agent = agent_of(snapshot, daemon_set, survey.now)
        holes = agent.holes if agent else list(holes_of(snapshot, daemon_set, _EVERYWHERE))
        for gap in Gap if agent else [Gap.WOULD_NOT_RETURN]:
            if not (own := [hole for hole in holes if hole.gap == gap]):
                continue
            if gap == Gap.NO_READY_POD:
                command = fixes.kubectl("get", "pods", "-n", daemon_set.namespace, "-o", "wide")
                fix = Fix("find out why its pod does not start there", command)
            else:
                fix = fixes.tolerate(
                    snapshot, daemon_set, (t for hole in holes for t in hole.taints)
                )
            risk = (
                Risk.AGENT_WOULD_NOT_RETURN if gap == Gap.WOULD_NOT_RETURN else Risk.AGENT_MISSING
            )
            yield Finding(risk, DAEMON_SET.name, daemon_set, describe(own), fix)


def stranded(survey: Survey) -> Iterator[Finding]:
    snapshot = survey.snapshot
    for node in snapshot.nodes_by_readiness[False]:
        summary = (
            f"only once {node.name} is powered off, run `respread confirm-off {node.name}`, or set "
            "this taint and remove it when the node is back; otherwise the workload can run twice"
        )
        taint = f"{OUT_OF_SERVICE.key}=nodeshutdown:NoExecute"
        fix = Fix(summary, fixes.kubectl("taint", "node", node.name, taint))
        for pod in snapshot.pods_on[node.name]:
            if pod.stands_for and pod.node:
                kind, name = pod.stands_for
                evidence = f"{kind} {name} is stuck on {node.name}, which is not Ready"
                yield Finding(Risk.STRANDED, POD.name, pod, evidence, fix)
