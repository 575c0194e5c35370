apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  creationTimestamp: '2026-12-25T14:35:00Z'
  name: least
spec:
  coverage:
    nodeSelector: {}
  failover:
    after: 2m
    allowSharedVolumes: false
    maxUnhealthyNodes: 49%
    nodeSelector: {}
    release: WhenFenced
    workloads:
    - VirtualMachine
  mode: Enforce
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: test-2
  podSelector: {}
  priority: 0
  spread:
    goals:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
    maxConcurrentMoves: 5
    method: Evict
    moveTimeout: 5m
    retryAfter: 10m
    stableFor: 1m
    steering: SoftTaint
    workloads:
    - Deployment
status:
  conditions:
  - lastTransitionTime: '2026-12-25T14:35:00Z'
    message: acting on what it finds
    observedGeneration: 1
    reason: Enforcing
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T14:35:00Z'
    message: goals are met for 0 workloads; others that it selects follow fullest
    observedGeneration: 1
    reason: GoalsMet
    status: 'True'
    type: Balanced
  - lastTransitionTime: '2026-12-25T14:35:00Z'
    message: 1 gap in 1 DaemonSet
    observedGeneration: 1
    reason: GapsFound
    status: 'False'
    type: Covered
  coverage:
    daemonSets: 1
    gaps: 1
    overriddenBy: []
    worst:
    - kind: DaemonSet
      message: 'it is kept off n2 by the taint gpu:NoSchedule; for the fix, run: respread audit -n test-2'
      name: agent
      namespace: test-2
      reason: KeptOff
  failover:
    overriddenBy: []
    stranded: 0
    workloads: 0
  observedGeneration: 1
  spread:
    moving: 0
    overriddenBy:
    - policy: fullest
      workloads: 1
    unmet: 0
    workloads: 0
    worst: []
