# Releases a dead node's pods about a minute after a power cut, with no BMC.
# Install the watchdog agents with watchdog.timeout=10. What it trades away:
# docs/how-to/watchdog.md#fail-over-faster
apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: fast-failover
spec:
  namespaceSelector:
    matchLabels: {failover: fast}
  failover:
    workloads: [VirtualMachine, StatefulSet]
    after: 10s
    fencing:
      watchdog: {}
