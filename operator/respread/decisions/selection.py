"""Which policies select a pod."""

from collections.abc import Iterator, Sequence

from respread.model.objects import Labels
from respread.model.policy import Policy, PolicySpec
from respread.model.snapshot import Snapshot


def selecting(
    snapshot: Snapshot, namespace: str, pod_labels: Sequence[Labels]
) -> Iterator[tuple[Policy, PolicySpec]]:
    """The policies that select any of these pods of one namespace, the winner first."""
    known = snapshot.namespaces.named(namespace)
    if not known:
        return
    for policy in sorted(snapshot.policies, key=lambda policy: policy.rank):
        spec = policy.spec
        if (
            spec
            and spec.namespace_selector.matches(known.labels)
            and any(map(spec.pod_selector.matches, pod_labels))
        ):
            yield policy, spec
