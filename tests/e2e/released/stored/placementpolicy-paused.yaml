apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  annotations:
    respread.io/paused-until: '2999-01-01T00:00:00Z'
  creationTimestamp: '2026-12-25T14:35:00Z'
  name: paused
spec:
  mode: Enforce
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: test-2
  podSelector: {}
  priority: -2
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
    message: only reporting until 2999-01-01T00:00:00Z
    observedGeneration: 1
    reason: Paused
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T14:35:00Z'
    message: goals are met for 0 workloads; others that it selects follow fullest
    observedGeneration: 1
    reason: GoalsMet
    status: 'True'
    type: Balanced
  observedGeneration: 1
  spread:
    moving: 0
    overriddenBy:
    - policy: fullest
      workloads: 1
    unmet: 0
    workloads: 0
    worst: []
