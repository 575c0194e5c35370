"""Finds a pod's breaches of the Pod Security Standards.

Only the rules that pods commonly break are checked, so a pod with no breach may still be refused.
"""

from respread.state.podspec import PodSpec, SecurityContext

LEVELS = ("privileged", "baseline", "restricted")
ENFORCE = "pod-security.kubernetes.io/enforce"
_BASELINE_CAPABILITIES = frozenset(
    name
    for names in (
        "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE",
        "SETFCAP SETGID SETPCAP SETUID SYS_CHROOT",
    )
    for name in names.split()
)


def level_met_by(spec: PodSpec) -> str:
    containers = (*spec.containers, *spec.init_containers)
    contexts = [each.security_context for each in containers]
    if (
        spec.host_network
        or spec.host_pid
        or spec.host_ipc
        or any(volume.host_path for volume in spec.volumes)
        or any(port.host_port for each in containers for port in each.ports)
        or any(c.privileged or set(c.capabilities.add) - _BASELINE_CAPABILITIES for c in contexts)
    ):
        return "privileged"
    # Kubernetes relaxes the restricted level for Windows, and for a pod with its own users.
    is_relaxed = spec.os.name == "windows" or not spec.host_users
    is_met = is_relaxed or all(_is_restricted(each, spec.security_context) for each in contexts)
    return "restricted" if is_met else "baseline"


def _is_restricted(own: SecurityContext, pods: SecurityContext) -> bool:
    return bool(
        own.allow_privilege_escalation is False
        and "ALL" in own.capabilities.drop
        and (pods.run_as_non_root if own.run_as_non_root is None else own.run_as_non_root)
        and (own.seccomp_profile or pods.seccomp_profile)
    )
