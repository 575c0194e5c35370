apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  creationTimestamp: '2026-12-25T14:35:00Z'
  name: fullest
spec:
  coverage:
    nodeSelector:
      matchExpressions:
      - key: pool
        operator: Exists
        values: []
  failover:
    after: 30s
    allowSharedVolumes: true
    fencing:
      allowControlPlane: true
      redfish: {}
      timeout: 45s
    maxUnhealthyNodes: 3
    nodeSelector:
      matchLabels:
        pool: a
    release: AfterTimeout
    workloads:
    - VirtualMachine
    - StatefulSet
  mode: Enforce
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: test-2
  podSelector:
    matchExpressions:
    - key: tier
      operator: NotIn
      values:
      - batch
    matchLabels:
      app: web
  priority: 7
  spread:
    goals:
    - enoughDomains: 3
      maxSkew: 2
      topologyKey: topology.kubernetes.io/zone
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
    maxConcurrentMoves: 2
    method: SurgeOrEvict
    moveTimeout: 1h30m
    retryAfter: 90s
    stableFor: 1s
    steering: None
    workloads:
    - Deployment
    - StatefulSet
    - ReplicaSet
status:
  conditions:
  - lastTransitionTime: '2026-12-25T14:35:00Z'
    message: acting on what it finds
    observedGeneration: 1
    reason: Enforcing
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-25T14:35:00Z'
    message: goals are unmet for 1 of 1 workload
    observedGeneration: 1
    reason: GoalsUnmet
    status: 'False'
    type: Balanced
  - lastTransitionTime: '2026-12-25T14:35:00Z'
    message: no gaps in 0 DaemonSets
    observedGeneration: 1
    reason: NoGaps
    status: 'True'
    type: Covered
  coverage:
    daemonSets: 0
    gaps: 0
    overriddenBy: []
    worst: []
  failover:
    overriddenBy: []
    stranded: 0
    workloads: 0
  observedGeneration: 1
  spread:
    moving: 0
    overriddenBy: []
    unmet: 1
    workloads: 1
    worst:
    - kind: Deployment
      message: '2/0 by kubernetes.io/hostname (maxSkew 1): pod web-56b68dff94-jhpqt is annotated respread.io/do-not-move'
      name: web
      namespace: test-2
      reason: Unmovable
