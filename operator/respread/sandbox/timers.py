"""How fast Kubernetes notices a dead node and evicts its pods, and how fast kubelets work."""

from typing import NamedTuple


class Timers(NamedTuple):
    """The timers of a sandbox. By default, Kubernetes' own timeouts are not shortened."""

    api_server_flags: tuple[str, ...] = ()
    controller_flags: tuple[str, ...] = ()
    client_flags: tuple[str, ...] = ()
    """How many requests the scheduler and each controller may send."""
    heartbeat_seconds: float = 10
    kubelet_seconds: float = 5
    """How long a kubelet takes to stop a pod, and for each step of its node's return."""


def short_timers(node_grace: str = "6s") -> Timers:
    """With these, a node failure plays out in about ten seconds."""
    return Timers(
        api_server_flags=(
            "--default-not-ready-toleration-seconds=2",
            "--default-unreachable-toleration-seconds=2",
        ),
        controller_flags=(
            "--node-monitor-period=500ms",
            f"--node-monitor-grace-period={node_grace}",
            "--node-eviction-rate=100",
            "--pvclaimbinder-sync-period=1s",
        ),
        client_flags=("--kube-api-qps=500", "--kube-api-burst=500"),
        heartbeat_seconds=1,
        kubelet_seconds=0.5,
    )


SHORT = short_timers()
