apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  creationTimestamp: '2026-12-25T14:35:00Z'
  name: observing
spec:
  failover:
    after: 2m
    allowSharedVolumes: false
    maxUnhealthyNodes: 49%
    nodeSelector: {}
    release: Never
    workloads:
    - VirtualMachine
  mode: Observe
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: test-2
  podSelector: {}
  priority: -1
  spread:
    goals:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
    maxConcurrentMoves: 5
    method: Surge
    moveTimeout: 5m
    retryAfter: 10m
    stableFor: 1m
    steering: SoftTaint
    workloads:
    - Deployment
status:
  conditions:
  - lastTransitionTime: '2026-12-25T14:35:00Z'
    message: only reporting
    observedGeneration: 1
    reason: Observing
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T14:35:00Z'
    message: goals are met for 0 workloads; others that it selects follow fullest
    observedGeneration: 1
    reason: GoalsMet
    status: 'True'
    type: Balanced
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
