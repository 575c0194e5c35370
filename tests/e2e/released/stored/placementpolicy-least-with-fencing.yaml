apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  creationTimestamp: '2026-12-29T21:50:27Z'
  name: least-with-fencing
spec:
  failover:
    after: 2m
    allowSharedVolumes: false
    fencing:
      allowControlPlane: false
      redfish: {}
      timeout: 2m
    maxUnhealthyNodes: 49%
    nodeSelector: {}
    release: WhenFenced
    workloads:
    - VirtualMachine
  mode: Enforce
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: test-6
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
    steering: Auto
    workloads:
    - Deployment
status:
  conditions:
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: acting on what it finds
    observedGeneration: 1
    reason: Enforcing
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: goals are met for 0 workloads; others that it selects follow fullest
    observedGeneration: 1
    reason: GoalsMet
    status: 'True'
    type: Balanced
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: the steering admission policy is installed, and answers
    observedGeneration: 1
    reason: AdmissionPolicyWorks
    status: 'True'
    type: ExactSteering
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: no other policy's pod would stop it
    observedGeneration: 1
    reason: NoVeto
    status: 'False'
    type: Vetoed
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: no level works for n1, n2, n3; on n1, it has no Secret
    observedGeneration: 1
    reason: NodesUnfenceable
    status: 'False'
    type: Fenceable
  - lastTransitionTime: '2026-12-29T21:50:29Z'
    message: 'it would not survive the failure of 1 of 3 nodes: if node n1 failed, Deployment test-6/web
      would lose every replica'
    observedGeneration: 1
    reason: WouldNotSurvive
    status: 'False'
    type: Survivable
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: no selected pod needs an entry in workloads
    observedGeneration: 1
    reason: AllHandled
    status: 'True'
    type: Handled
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
    steering: Nominate
    unmet: 0
    workloads: 0
    worst: []
