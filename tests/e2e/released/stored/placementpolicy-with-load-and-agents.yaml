apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  creationTimestamp: '2026-12-29T21:50:27Z'
  name: with-load-and-agents
spec:
  coverage:
    nodeSelector:
      matchLabels:
        pool: general
  failover:
    after: 2m
    allowSharedVolumes: false
    fencing:
      agents: {}
      allowControlPlane: true
      powerOn: AfterRelease
      redfish: {}
      timeout: 2m
    maxUnhealthyNodes: 49%
    nodeSelector: {}
    release: WhenFenced
    veto: false
    workloads:
    - StatefulSet
    - Deployment
  mode: Observe
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: test-6
  podSelector:
    matchLabels:
      app: web
  priority: 7
  spread:
    goals:
    - enoughDomains: 3
      maxSkew: 1
      topologyKey: kubernetes.io/hostname
    groupBy:
    - app
    load:
      nodeSelector: {}
      resources:
      - cpu
      source: Usage
      tolerance: 15%
    maxConcurrentMoves: 5
    maxMovesPerHour: 12
    method: SurgeOrEvict
    moveTimeout: 5m
    retryAfter: 10m
    stableFor: 1m
    steering: Nominate
    windows:
    - duration: 6h
      schedule: 0 22 * * 1-5
      timeZone: Europe/Berlin
    workloads:
    - Deployment
    - ReplicaSet
    - VirtualMachine
    - Cluster.postgresql.cnpg.io
status:
  conditions:
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: only reporting
    observedGeneration: 1
    reason: Observing
    status: 'True'
    type: Ready
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: goals are unmet for 1 of 1 workload
    observedGeneration: 1
    reason: GoalsUnmet
    status: 'False'
    type: Balanced
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: the steering admission policy is installed, and answers
    observedGeneration: 1
    reason: AdmissionPolicyWorks
    status: 'True'
    type: ExactSteering
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: no pause of moves, window or limit holds them
    observedGeneration: 1
    reason: MayMove
    status: 'True'
    type: MovesAllowed
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: 'nothing moves for load, as the metrics API cannot be read: unexpected answer from the API
      server (HTTP 404): 404 page not found'
    observedGeneration: 1
    reason: NoMetrics
    status: Unknown
    type: LoadBalanced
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
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: no gaps in 0 DaemonSets
    observedGeneration: 1
    reason: NoGaps
    status: 'True'
    type: Covered
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: 'it would not survive the failure of 1 of 3 nodes: if node n1 failed, Deployment test-6/web
      would lose every replica'
    observedGeneration: 1
    reason: WouldNotSurvive
    status: 'False'
    type: Survivable
  - lastTransitionTime: '2026-12-29T21:50:28Z'
    message: coverage.nodeSelector matches no node
    observedGeneration: 1
    reason: NothingSelected
    status: 'False'
    type: Handled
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
    steering: Nominate
    unmet: 1
    workloads: 1
    worst:
    - kind: Group
      message: '2/0/0 by kubernetes.io/hostname (maxSkew 1): node n2 has not been Ready for long; waiting
        until 2026-12-29T21:51:25Z'
      name: app=web
      namespace: test-6
      reason: NodeNotStable
