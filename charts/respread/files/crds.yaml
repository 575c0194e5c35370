# A copy, made by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placementpolicies.respread.io
spec:
  group: respread.io
  scope: Cluster
  names:
    kind: PlacementPolicy
    singular: placementpolicy
    plural: placementpolicies
    categories:
    - respread
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Mode
      type: string
      jsonPath: .spec.mode
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Available
      type: string
      jsonPath: .status.conditions[?(@.type=="Available")].status
    - name: Balanced
      type: string
      jsonPath: .status.conditions[?(@.type=="Balanced")].status
    - name: Covered
      type: string
      jsonPath: .status.conditions[?(@.type=="Covered")].status
    - name: Workloads
      type: integer
      jsonPath: .status.spread.workloads
    - name: Unmet
      type: integer
      jsonPath: .status.spread.unmet
    - name: Moving
      type: integer
      jsonPath: .status.spread.moving
    - name: Stranded
      type: integer
      jsonPath: .status.failover.stranded
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Tells Respread which workloads to spread or fail over, and how.
        type: object
        required:
        - spec
        properties:
          spec:
            description: Which pods Respread spreads or fails over, and how.
            properties:
              namespaceSelector:
                properties:
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      type: string
                    maxProperties: 64
                    type: object
                    description: Labels that must have exactly these values.
                    x-kubernetes-validations:
                    - message: every key must be a label name
                      rule: self.all(key, key.matches('^([a-z0-9.-]+/)?[A-Za-z0-9][A-Za-z0-9_.-]*$'))
                  matchExpressions:
                    items:
                      properties:
                        key:
                          description: The label to look at.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: How the label relates to the values.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          default: []
                          description: The values for In and NotIn.
                          items:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 256
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: In and NotIn need values; Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (size(self.values) > 0)
                    maxItems: 64
                    type: array
                    description: Requirements that must all hold.
                type: object
                description: The namespaces that the policy applies to. {} selects all.
              podSelector:
                properties:
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      type: string
                    maxProperties: 64
                    type: object
                    description: Labels that must have exactly these values.
                    x-kubernetes-validations:
                    - message: every key must be a label name
                      rule: self.all(key, key.matches('^([a-z0-9.-]+/)?[A-Za-z0-9][A-Za-z0-9_.-]*$'))
                  matchExpressions:
                    items:
                      properties:
                        key:
                          description: The label to look at.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: How the label relates to the values.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          default: []
                          description: The values for In and NotIn.
                          items:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                            type: string
                          maxItems: 256
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .values
                        message: In and NotIn need values; Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (size(self.values) > 0)
                    maxItems: 64
                    type: array
                    description: Requirements that must all hold.
                type: object
                default: {}
                description: The pods that the policy applies to. Absent or empty selects all.
              mode:
                enum:
                - Enforce
                - Observe
                type: string
                default: Enforce
                description: Enforce acts. Observe decides and reports, and touches nothing.
              priority:
                default: 0
                description: 'If several policies select a workload, the one with the highest priority
                  applies. This is

                  decided separately for spread, failover and coverage. On a tie, the name that sorts
                  first

                  wins.'
                type: integer
              spread:
                properties:
                  goals:
                    default:
                    - topologyKey: kubernetes.io/hostname
                      maxSkew: 1
                    description: The topology keys to spread over, the most important first.
                    items:
                      properties:
                        topologyKey:
                          description: The node label whose values are the domains, such as topology.kubernetes.io/zone.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          type: string
                        maxSkew:
                          default: 1
                          description: How many more replicas the fullest domain may hold than the emptiest
                            eligible one.
                          minimum: 1
                          type: integer
                        enoughDomains:
                          minimum: 2
                          type: integer
                          description: The goal is also met once the replicas span this many domains.
                      required:
                      - topologyKey
                      type: object
                    maxItems: 8
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: each topologyKey may appear once
                      rule: self.all(a, self.exists_one(b, a.topologyKey == b.topologyKey))
                  workloads:
                    default:
                    - Deployment
                    description: 'The kinds of workload to spread: Deployment, StatefulSet, ReplicaSet
                      (one that no Deployment

                      owns), VirtualMachine, or any controller as Kind.group.'
                    items:
                      maxLength: 317
                      pattern: ^(Deployment|StatefulSet|ReplicaSet|ReplicationController|VirtualMachine|[A-Z][-A-Za-z0-9]*(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+)$
                      type: string
                      x-kubernetes-validations:
                      - message: the pods of DaemonSets and Jobs never move
                        rule: '!self.matches(''^(DaemonSet|Job|CronJob)[.]'')'
                    maxItems: 64
                    minItems: 1
                    type: array
                  groupBy:
                    items:
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    maxItems: 8
                    type: array
                    description: 'Pods or VMs of one namespace that have equal values for all these labels
                      are one workload,

                      whoever owns them.'
                  repair:
                    default: []
                    description: 'Also move a pod or VM whose own spec asks for something that it no longer
                      has: its node

                      selector or required node affinity (NodeAffinity), no NoSchedule taint that it does
                      not tolerate

                      (NodeTaints), its required pod affinity (PodAffinity), its topology spread constraints

                      (TopologySpread), or its preferred node affinity (PreferredNodeAffinity).'
                    items:
                      enum:
                      - NodeAffinity
                      - NodeTaints
                      - PodAffinity
                      - TopologySpread
                      - PreferredNodeAffinity
                      type: string
                    maxItems: 16
                    type: array
                  avoidNodeConditions:
                    default:
                    - KernelDeadlock
                    - ReadonlyFilesystem
                    description: 'No pod is moved to a node while one of these conditions is True on it.
                      The defaults are

                      node-problem-detector''s.'
                    items:
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                  drain:
                    enum:
                    - WhenRequested
                    - WhenCordoned
                    - Never
                    type: string
                    default: WhenRequested
                    description: 'When to move the pods off a cordoned node. WhenRequested does so once
                      the node is annotated

                      respread.io/drain, as by `respread drain`. WhenCordoned does so on any cordon, and
                      so helps the

                      drains of kubectl, kured and others. Never leaves the pods where they are.'
                  makeRoom:
                    default: false
                    description: 'Move up to five pods off one node, to make room for a selected pod,
                      or a DaemonSet''s, that

                      has been unschedulable for stableFor and lacks only resources.'
                    type: boolean
                  load:
                    properties:
                      nodeSelector:
                        properties:
                          matchLabels:
                            additionalProperties:
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                              type: string
                            maxProperties: 64
                            type: object
                            description: Labels that must have exactly these values.
                            x-kubernetes-validations:
                            - message: every key must be a label name
                              rule: self.all(key, key.matches('^([a-z0-9.-]+/)?[A-Za-z0-9][A-Za-z0-9_.-]*$'))
                          matchExpressions:
                            items:
                              properties:
                                key:
                                  description: The label to look at.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: How the label relates to the values.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  default: []
                                  description: The values for In and NotIn.
                                  items:
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                    type: string
                                  maxItems: 256
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - fieldPath: .values
                                message: In and NotIn need values; Exists and DoesNotExist take none
                                rule: (self.operator in ['In', 'NotIn']) == (size(self.values) > 0)
                            maxItems: 64
                            type: array
                            description: Requirements that must all hold.
                        type: object
                        default: {}
                        description: 'The pool: the nodes whose load should be even. Absent or empty selects
                          all. Nodes that are

                          unschedulable or tainted unlike the rest, or that are in a higher-priority policy''s
                          pool, are

                          left out.'
                      resources:
                        default:
                        - cpu
                        - memory
                        description: The resources to balance.
                        items:
                          maxLength: 317
                          pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          type: string
                        maxItems: 8
                        minItems: 1
                        type: array
                      source:
                        enum:
                        - Requests
                        - Usage
                        type: string
                        default: Requests
                        description: 'How load is measured. `Requests` adds up the pods'' resource requests.
                          `Usage` takes the

                          actual usage from metrics.k8s.io.'
                      tolerance:
                        default: 10%
                        description: How many percentage points a node's load may be above or below the
                          pool's mean.
                        maxLength: 4
                        pattern: ^(100|[0-9]{1,2})%$
                        type: string
                      quietFor:
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(h|m|s|ms))+$
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration from 1s to 8760h, such as 90s or 1h30m
                          rule: duration(self) >= duration('1s') && duration(self) <= duration('8760h')
                        description: 'How long moves for load wait after a node of the pool was cordoned
                          or uncordoned, went down

                          or became Ready, so that none is made during a rolling reboot. Ten times stableFor
                          when

                          absent.'
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .resources
                      message: 'with source: Usage, resources may list only cpu and memory'
                      rule: self.source != 'Usage' || self.resources.all(each, each in ['cpu', 'memory'])
                    - fieldPath: .resources
                      message: each resource may appear once
                      rule: self.resources.all(a, self.resources.exists_one(b, a == b))
                    description: Even out the load of nodes too, without making any workload less spread.
                      Off when absent.
                  stableFor:
                    default: 1m
                    description: 'Before a move, how long the destination must have been Ready, and the
                      workload unchanged by

                      anyone but Respread. For a node, each unplanned outage after the first within a
                      day multiplies

                      this by ten, up to a day.'
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 8760h, such as 90s or 1h30m
                      rule: duration(self) >= duration('1s') && duration(self) <= duration('8760h')
                  method:
                    default: Evict
                    description: 'How a replica is moved. Evict removes it and lets its controller replace
                      it. Surge starts the

                      replacement first, for Deployments. SurgeOrEvict evicts where a surge is not possible.

                      A VM always migrates.'
                    enum:
                    - Evict
                    - Surge
                    - SurgeOrEvict
                    type: string
                  steering:
                    enum:
                    - Auto
                    - Nominate
                    - SoftTaint
                    - None
                    type: string
                    default: Auto
                    description: 'How the replacement is directed to a better node. Nominate puts it on
                      the chosen node, and

                      needs the steering admission policy. SoftTaint puts a PreferNoSchedule taint on
                      the nodes that

                      would be no improvement. Auto nominates where it can, and taints otherwise. None
                      leaves the

                      choice to the scheduler.'
                  maxConcurrentMoves:
                    default: 5
                    description: 'How many moves of this policy may be under way at once. One that evicted
                      a pod and did not

                      succeed counts until its workload has all its replicas available again.'
                    minimum: 1
                    type: integer
                  maxMovesPerHour:
                    minimum: 1
                    type: integer
                    description: How many moves this policy may begin in any hour. No cap when absent.
                  windows:
                    items:
                      properties:
                        schedule:
                          description: When the window opens, in the five fields of cron, such as "0 22
                            * * 1-5".
                          maxLength: 200
                          type: string
                        duration:
                          description: How long the window stays open. A daylight saving change does not
                            alter its length.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(h|m|s|ms))+$
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration from 1s to 8760h, such as 90s or 1h30m
                            rule: duration(self) >= duration('1s') && duration(self) <= duration('8760h')
                        timeZone:
                          default: UTC
                          description: The IANA time zone of the schedule, such as Europe/Berlin.
                          maxLength: 64
                          type: string
                      required:
                      - schedule
                      - duration
                      type: object
                    maxItems: 16
                    minItems: 1
                    type: array
                    description: Moves begin only while one of these is open. Always, when absent.
                  moveTimeout:
                    default: 5m
                    description: 'How long a replacement has to become available, not counting the old
                      pod''s grace period

                      and the workload''s minReadySeconds.'
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 8760h, such as 90s or 1h30m
                      rule: duration(self) >= duration('1s') && duration(self) <= duration('8760h')
                  retryAfter:
                    default: 10m
                    description: How long a workload is left alone after a failed move. Doubles per failure,
                      up to 24h.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 8760h, such as 90s or 1h30m
                      rule: duration(self) >= duration('1s') && duration(self) <= duration('8760h')
                type: object
                description: Spread replicas again when they have piled up. Off when absent.
              failover:
                properties:
                  nodeSelector:
                    properties:
                      matchLabels:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                        maxProperties: 64
                        type: object
                        description: Labels that must have exactly these values.
                        x-kubernetes-validations:
                        - message: every key must be a label name
                          rule: self.all(key, key.matches('^([a-z0-9.-]+/)?[A-Za-z0-9][A-Za-z0-9_.-]*$'))
                      matchExpressions:
                        items:
                          properties:
                            key:
                              description: The label to look at.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: How the label relates to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              default: []
                              description: The values for In and NotIn.
                              items:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator in ['In', 'NotIn']) == (size(self.values) > 0)
                        maxItems: 64
                        type: array
                        description: Requirements that must all hold.
                    type: object
                    default: {}
                    description: The nodes to fail over from. maxUnhealthyNodes counts these. Absent or
                      empty selects all.
                  workloads:
                    default:
                    - VirtualMachine
                    description: 'The kinds of workload to get off dead nodes: VirtualMachine, StatefulSet,
                      Deployment, or any

                      controller as Kind.group.'
                    items:
                      maxLength: 317
                      pattern: ^(Deployment|StatefulSet|ReplicaSet|ReplicationController|VirtualMachine|[A-Z][-A-Za-z0-9]*(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+)$
                      type: string
                      x-kubernetes-validations:
                      - message: the pods of DaemonSets and Jobs never move
                        rule: '!self.matches(''^(DaemonSet|Job|CronJob)[.]'')'
                    maxItems: 64
                    minItems: 1
                    type: array
                  after:
                    default: 2m
                    description: 'How long a node must be not Ready before its pods count as stranded.
                      Neither fencing nor

                      force-deletes begin earlier.'
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(h|m|s|ms))+$
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration from 1s to 8760h, such as 90s or 1h30m
                      rule: duration(self) >= duration('1s') && duration(self) <= duration('8760h')
                  release:
                    enum:
                    - WhenFenced
                    - Never
                    - AfterTimeout
                    type: string
                    default: WhenFenced
                    description: 'When stranded pods are force-deleted: on proof that the machine is off
                      (WhenFenced), Never,

                      or AfterTimeout, which needs no proof and can run a VM twice.'
                  allowSharedVolumes:
                    default: false
                    description: Let AfterTimeout release pods that write to a shared volume, at the risk
                      of two writers.
                    type: boolean
                  maxUnhealthyNodes:
                    default: 49%
                    description: 'If more of the selected nodes than this are not Ready, none is fenced,
                      and only a person''s

                      confirmation that a machine is off releases its pods. A count or a percentage; one
                      node alone

                      never exceeds a percentage. Nodes that have never been Ready are left out.'
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a count, or a percentage such as 49%
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[0-9]{1,2})%$'')'
                  trustCloudShutdown:
                    default: false
                    description: 'Take any cloud''s shutdown taint as proof that the machine is off. Set
                      it only if the nodes

                      are never suspended or hibernated. When false, the taint counts only on clouds that
                      set it only

                      after power-off.'
                    type: boolean
                  veto:
                    default: true
                    description: 'If true, then while this policy is in mode Observe, is paused, is invalid
                      or has release:

                      Never, no other policy may fence or taint a node that has one of this policy''s
                      VMs or stateful

                      pods.'
                    type: boolean
                  fencing:
                    properties:
                      redfish:
                        properties: {}
                        type: object
                        description: 'Power the machine off through its BMC, which the Secret bmc-NODE
                          in Respread''s own

                          namespace describes.'
                      agents:
                        properties: {}
                        type: object
                        description: 'Power the machine off through the fence agents in the Secret fence-NODE,
                          trying its levels in

                          order. If redfish is set too, Redfish is tried first.'
                      watchdog:
                        properties:
                          allowSoftware:
                            default: false
                            description: 'Accept a software watchdog, such as softdog, as proof too. The
                              risk: if the kernel hangs, it

                              may never reset the machine, whose disk writes may go on.'
                            type: boolean
                          allowVirtual:
                            default: false
                            description: 'Accept the watchdog of a node that is a virtual machine as proof
                              too. The risk: it is

                              suspended with the machine, which can then resume and write after its pods
                              were

                              force-deleted.'
                            type: boolean
                        type: object
                        description: 'Have the machine reset itself when it is being fenced, or is cut
                          off from both the API server

                          and other nodes. That gives proof with no BMC. Needs Respread''s watchdog agent
                          on the nodes. Off

                          when absent.'
                      nodeSelector:
                        properties:
                          matchLabels:
                            additionalProperties:
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                              type: string
                            maxProperties: 64
                            type: object
                            description: Labels that must have exactly these values.
                            x-kubernetes-validations:
                            - message: every key must be a label name
                              rule: self.all(key, key.matches('^([a-z0-9.-]+/)?[A-Za-z0-9][A-Za-z0-9_.-]*$'))
                          matchExpressions:
                            items:
                              properties:
                                key:
                                  description: The label to look at.
                                  maxLength: 317
                                  pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: How the label relates to the values.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  default: []
                                  description: The values for In and NotIn.
                                  items:
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                    type: string
                                  maxItems: 256
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - fieldPath: .values
                                message: In and NotIn need values; Exists and DoesNotExist take none
                                rule: (self.operator in ['In', 'NotIn']) == (size(self.values) > 0)
                            maxItems: 64
                            type: array
                            description: Requirements that must all hold.
                        type: object
                        default: {}
                        description: 'The nodes to fence, by a fence device or a watchdog. Other nodes
                          still fail over, but need

                          another proof that they are off. Absent or empty selects all.'
                      powerOn:
                        enum:
                        - Never
                        - AfterRelease
                        type: string
                        default: Never
                        description: 'With AfterRelease, Respread powers on a machine that it powered
                          off, once the old pods are

                          gone and their volumes detached. With Never, you power it on.'
                      timeout:
                        default: 2m
                        description: 'How long each fence level (the BMC, or one set of fence agents)
                          has to answer, and then again

                          to report the new power state.'
                        maxLength: 32
                        pattern: ^([0-9]+(\.[0-9]+)?(h|m|s|ms))+$
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration from 1s to 8760h, such as 90s or 1h30m
                          rule: duration(self) >= duration('1s') && duration(self) <= duration('8760h')
                      maxConcurrent:
                        default: 10
                        description: 'The most machines that this policy powers off at the same time.
                          Watchdogs have no such

                          limit.'
                        minimum: 1
                        type: integer
                      allowControlPlane:
                        default: false
                        description: Whether control-plane nodes may be powered off, or reset by their
                          watchdog, too.
                        type: boolean
                    type: object
                    x-kubernetes-validations:
                    - message: needs at least one of redfish, agents and watchdog
                      rule: has(self.redfish) || has(self.agents) || has(self.watchdog)
                    description: 'Let Respread itself get the proof that a failed machine is off, by powering
                      it off or by its

                      watchdog. When absent, Respread fences nothing.'
                type: object
                x-kubernetes-validations:
                - fieldPath: .allowSharedVolumes
                  message: 'allowSharedVolumes applies only to release: AfterTimeout'
                  rule: '!self.allowSharedVolumes || self.release == ''AfterTimeout'''
                - fieldPath: .fencing
                  message: 'fencing makes no sense with release: Never'
                  rule: '!has(self.fencing) || self.release != ''Never'''
                description: Get VMs and stateful pods off dead nodes. Off when absent.
              coverage:
                properties:
                  nodeSelector:
                    properties:
                      matchLabels:
                        additionalProperties:
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                          type: string
                        maxProperties: 64
                        type: object
                        description: Labels that must have exactly these values.
                        x-kubernetes-validations:
                        - message: every key must be a label name
                          rule: self.all(key, key.matches('^([a-z0-9.-]+/)?[A-Za-z0-9][A-Za-z0-9_.-]*$'))
                      matchExpressions:
                        items:
                          properties:
                            key:
                              description: The label to look at.
                              maxLength: 317
                              pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                              type: string
                            operator:
                              description: How the label relates to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              default: []
                              description: The values for In and NotIn.
                              items:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                                type: string
                              maxItems: 256
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator in ['In', 'NotIn']) == (size(self.values) > 0)
                        maxItems: 64
                        type: array
                        description: Requirements that must all hold.
                    type: object
                    default: {}
                    description: The nodes on which the selected DaemonSets must run. Absent or empty
                      selects all.
                type: object
                description: 'Report nodes on which a DaemonSet has no Ready pod, or whose taints would
                  keep its next pod

                  off. Off when absent.'
            required:
            - namespaceSelector
            type: object
            x-kubernetes-validations:
            - message: a policy needs spread, failover or coverage
              rule: has(self.spread) || has(self.failover) || has(self.coverage)
          status:
            description: What Respread found.
            properties:
              observedGeneration:
                default: -1
                description: The generation of the policy that this status describes.
                type: integer
              conditions:
                default: []
                description: The state of the policy at a glance.
                items:
                  properties:
                    type:
                      description: 'Ready, Guarded, Available, Handled, Balanced, LoadBalanced, MovesAllowed,
                        ExactSteering,

                        Vetoed, Fenceable, Survivable or Covered.'
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The reason, as a word that programs can rely on.
                      type: string
                    message:
                      description: The reason, as a sentence.
                      type: string
                    observedGeneration:
                      description: The policy's generation when this condition was worked out.
                      type: integer
                    lastTransitionTime:
                      description: When this condition last changed between True, False and Unknown.
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              availability:
                properties:
                  workloads:
                    description: 'How many workloads and VMs this policy selects that should run. Each
                      counts only under its

                      highest-ranking policy.'
                    type: integer
                  down:
                    description: How many of them have no Ready replica.
                    type: integer
                  degraded:
                    description: How many of them serve, but are short of a replica that is not merely
                      starting.
                    type: integer
                  worst:
                    description: 'Up to 20 of them: first those that are down, and among those the most
                      overdue.'
                    items:
                      properties:
                        kind:
                          description: The workload's kind.
                          type: string
                        namespace:
                          description: The workload's namespace.
                          type: string
                        name:
                          description: The workload's name.
                          type: string
                        ready:
                          description: How many replicas serve. At 0 the workload is down.
                          type: integer
                        wanted:
                          description: How many replicas it should have.
                          type: integer
                        reason:
                          description: Why, such as Stranded or Unschedulable.
                          type: string
                        message:
                          description: Why, as a sentence.
                          type: string
                        node:
                          type: string
                          description: The node that is not Ready, if that is the cause.
                        since:
                          description: Since when it has been down, or short of a replica.
                          format: date-time
                          type: string
                        deadline:
                          format: date-time
                          type: string
                          description: The time from which it needs a person. Absent if a replica is merely
                            not Ready.
                      required:
                      - kind
                      - namespace
                      - name
                      - ready
                      - wanted
                      - reason
                      - message
                      - since
                      type: object
                    type: array
                required:
                - workloads
                - down
                - degraded
                - worst
                type: object
                description: Whether the workloads that this policy selects are up.
              spread:
                properties:
                  workloads:
                    description: How many workloads this policy spreads.
                    type: integer
                  unmet:
                    description: How many of this policy's workloads have an unmet goal or a broken rule
                      of their own.
                    type: integer
                  moving:
                    description: How many of the unmet workloads have a move under way.
                    type: integer
                  steering:
                    type: string
                    description: 'How replacement pods are steered to the chosen node: Nominate, SoftTaint
                      or None. The

                      condition ExactSteering says why.'
                  movesResumeAt:
                    format: date-time
                    type: string
                    description: 'When moves may begin again. Set only while a pause, a closed window
                      or maxMovesPerHour holds

                      them back.'
                  worst:
                    description: Up to 20 workloads with an unmet goal or a broken rule of their own,
                      worst first.
                    items:
                      properties:
                        kind:
                          description: The workload's kind.
                          type: string
                        namespace:
                          description: The workload's namespace.
                          type: string
                        name:
                          description: The workload's name.
                          type: string
                        reason:
                          description: What is wrong, such as BlockedByBudget.
                          type: string
                        message:
                          description: What is unmet, and what would unblock it.
                          type: string
                        deadline:
                          format: date-time
                          type: string
                          description: 'The time after which the workload has waited too long, and needs
                            a person. Set only for a

                            reason that should clear by itself.'
                      required:
                      - kind
                      - namespace
                      - name
                      - reason
                      - message
                      type: object
                    type: array
                  avoidedNodes:
                    items:
                      properties:
                        node:
                          description: The node's name.
                          type: string
                        message:
                          description: Why no pod is moved to the node.
                          type: string
                        until:
                          format: date-time
                          type: string
                          description: When the node's probation ends. Absent if the node has one of avoidNodeConditions.
                      required:
                      - node
                      - message
                      type: object
                    type: array
                    description: 'Up to 20 Ready nodes that are no destination, as they are on probation
                      or have one of

                      avoidNodeConditions.'
                  drains:
                    items:
                      properties:
                        node:
                          description: The node's name.
                          type: string
                        pods:
                          description: How many of this policy's pods are still on the node.
                          type: integer
                        reason:
                          description: Emptying, DrainBlocked or NodeDownInDrain.
                          type: string
                        message:
                          description: What the pods wait for, or why they stay.
                          type: string
                        deadline:
                          description: The time after which the drain has taken too long, and needs a
                            person.
                          format: date-time
                          type: string
                      required:
                      - node
                      - pods
                      - reason
                      - message
                      - deadline
                      type: object
                    type: array
                    description: Up to 20 nodes that this policy is draining, and that still have pods
                      of it.
                  pending:
                    items:
                      properties:
                        kind:
                          description: The workload's kind.
                          type: string
                        namespace:
                          description: The workload's namespace.
                          type: string
                        name:
                          description: The workload's name.
                          type: string
                        reason:
                          description: What is wrong, such as BlockedByBudget.
                          type: string
                        message:
                          description: What is unmet, and what would unblock it.
                          type: string
                        deadline:
                          format: date-time
                          type: string
                          description: 'The time after which the workload has waited too long, and needs
                            a person. Set only for a

                            reason that should clear by itself.'
                      required:
                      - kind
                      - namespace
                      - name
                      - reason
                      - message
                      type: object
                    type: array
                    description: 'Up to 20 pods and VMs that the scheduler cannot place, the highest priority
                      first, with what

                      they lack and the moves that would place them.'
                  unhandled:
                    items:
                      properties:
                        kind:
                          description: The kind of the pods' workload, spelt as in spread.workloads or
                            failover.workloads.
                          type: string
                        pods:
                          description: How many selected pods of that kind no policy handles.
                          type: integer
                      required:
                      - kind
                      - pods
                      type: object
                    type: array
                    description: 'Counts, by kind, of the selected pods that no policy spreads, because
                      spread.workloads lacks

                      their kind.'
                  overriddenBy:
                    description: Higher-ranking policies that handle some of the workloads that this one
                      selects.
                    items:
                      properties:
                        policy:
                          description: A higher-ranking policy that selects some of the same workloads,
                            and handles them instead.
                          type: string
                        workloads:
                          description: How many of the workloads that this policy selects are handled
                            by that policy instead.
                          type: integer
                      required:
                      - policy
                      - workloads
                      type: object
                    type: array
                required:
                - workloads
                - unmet
                - moving
                - worst
                - overriddenBy
                type: object
                description: The state of the workloads that this policy spreads.
              failover:
                properties:
                  workloads:
                    description: How many VMs and stateful pods this policy would fail over.
                    type: integer
                  stranded:
                    description: 'How many of this policy''s VMs and stateful pods are still stuck on
                      a failed node. The

                      NodeFailovers say what they wait for.'
                    type: integer
                  vetoedBy:
                    items:
                      properties:
                        policy:
                          description: 'The policy that keeps Respread from fencing the node, or from
                            setting the out-of-service

                            taint on it.'
                          type: string
                        namespace:
                          description: The namespace of the pod that gives the blocking policy a say on
                            the node.
                          type: string
                        pod:
                          description: The name of the pod that gives the blocking policy a say on the
                            node.
                          type: string
                        message:
                          description: Why the policy blocks the fence or the taint, and how to lift the
                            block.
                          type: string
                        nodes:
                          description: On how many nodes the blocking policy would stop the fence or the
                            taint, if they failed.
                          type: integer
                      required:
                      - policy
                      - namespace
                      - pod
                      - message
                      - nodes
                      type: object
                    type: array
                    description: 'Other policies that have pods on the same nodes as this one, and would
                      keep it from fencing

                      those nodes or from setting the out-of-service taint.'
                  unhandled:
                    items:
                      properties:
                        kind:
                          description: The kind of the pods' workload, spelt as in spread.workloads or
                            failover.workloads.
                          type: string
                        pods:
                          description: How many selected pods of that kind no policy handles.
                          type: integer
                      required:
                      - kind
                      - pods
                      type: object
                    type: array
                    description: 'Counts, by kind, of the selected VMs and stateful pods that no policy
                      fails over, because

                      failover.workloads lacks their kind, or because failover.nodeSelector or the label

                      respread.io/exclude leaves out their node.'
                  unhandledNodesDown:
                    items:
                      type: string
                    type: array
                    description: 'Up to 20 nodes that are not Ready and have pods counted in `unhandled`.
                      Respread will not

                      fail those pods over.'
                  unfenceableNodes:
                    items:
                      type: string
                    type: array
                    description: The nodes on which no fence level works. The condition Fenceable says
                      why.
                  overriddenBy:
                    description: Higher-ranking policies that handle some of the workloads that this one
                      selects.
                    items:
                      properties:
                        policy:
                          description: A higher-ranking policy that selects some of the same workloads,
                            and handles them instead.
                          type: string
                        workloads:
                          description: How many of the workloads that this policy selects are handled
                            by that policy instead.
                          type: integer
                      required:
                      - policy
                      - workloads
                      type: object
                    type: array
                required:
                - workloads
                - stranded
                - overriddenBy
                type: object
                description: The state of the VMs and stateful pods that this policy would fail over.
              coverage:
                properties:
                  daemonSets:
                    description: How many DaemonSets this policy checks.
                    type: integer
                  gaps:
                    description: 'How many gaps there are. A gap is a Ready node on which one DaemonSet
                      should have a Ready pod

                      and has none, or where a taint would keep its next pod off.'
                    type: integer
                  worst:
                    description: 'Up to 20 DaemonSets that are missing from nodes, or whose next pod a
                      taint would keep off.

                      The one with the most such nodes comes first.'
                    items:
                      properties:
                        kind:
                          description: The workload's kind.
                          type: string
                        namespace:
                          description: The workload's namespace.
                          type: string
                        name:
                          description: The workload's name.
                          type: string
                        reason:
                          description: What is wrong, such as BlockedByBudget.
                          type: string
                        message:
                          description: What is unmet, and what would unblock it.
                          type: string
                        deadline:
                          format: date-time
                          type: string
                          description: 'The time after which the workload has waited too long, and needs
                            a person. Set only for a

                            reason that should clear by itself.'
                      required:
                      - kind
                      - namespace
                      - name
                      - reason
                      - message
                      type: object
                    type: array
                  overriddenBy:
                    description: Higher-ranking policies that check some of the DaemonSets that this one
                      selects.
                    items:
                      properties:
                        policy:
                          description: A higher-ranking policy that selects some of the same workloads,
                            and handles them instead.
                          type: string
                        workloads:
                          description: How many of the workloads that this policy selects are handled
                            by that policy instead.
                          type: integer
                      required:
                      - policy
                      - workloads
                      type: object
                    type: array
                required:
                - daemonSets
                - gaps
                - worst
                - overriddenBy
                type: object
                description: Whether the DaemonSets that this policy selects run on all the nodes that
                  they should.
            type: object
            default: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podmoves.respread.io
spec:
  group: respread.io
  scope: Namespaced
  names:
    kind: PodMove
    singular: podmove
    plural: podmoves
    categories:
    - respread
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Pod
      type: string
      jsonPath: .spec.pod.name
    - name: Method
      type: string
      jsonPath: .spec.method
    - name: Steering
      type: string
      jsonPath: .status.steering.mode
    - name: From
      type: string
      jsonPath: .spec.source
    - name: To
      type: string
      jsonPath: .status.replacement.node
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Outcome
      type: string
      jsonPath: .status.outcome
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Respread's record of moving one pod.
        type: object
        required:
        - spec
        properties:
          spec:
            description: What Respread set out to do.
            properties:
              pod:
                properties:
                  name:
                    description: The object's name.
                    type: string
                  uid:
                    description: The object's UID.
                    type: string
                required:
                - name
                - uid
                type: object
                description: The pod to move.
              workload:
                properties:
                  kind:
                    description: 'The workload''s kind: a short name such as Deployment, or Kind.group.'
                    type: string
                  name:
                    description: The workload's name.
                    type: string
                  uid:
                    description: The workload's UID.
                    type: string
                  generation:
                    description: The workload's metadata.generation when the move was planned.
                    type: integer
                  replicas:
                    type: integer
                    description: 'How many replicas the workload had when the move was planned. Set only
                      if Respread cannot

                      read its desired replica count.'
                  wanted:
                    type: integer
                    description: How many replicas the workload wanted when the move was planned.
                required:
                - kind
                - name
                - uid
                - generation
                type: object
                description: The pod's workload.
              group:
                additionalProperties:
                  type: string
                type: object
                description: With groupBy, the labels of the pod's group.
              members:
                type: integer
                description: With groupBy, how many replicas the pod's group had when the move was planned.
              vmi:
                properties:
                  name:
                    description: The object's name.
                    type: string
                  uid:
                    description: The object's UID.
                    type: string
                required:
                - name
                - uid
                type: object
                description: For a migration, the VirtualMachineInstance.
              sequence:
                description: The move's number among the PodMoves of this workload.
                minimum: 1
                type: integer
              policy:
                description: The PlacementPolicy that asked for it.
                type: string
              method:
                description: How the pod is moved.
                enum:
                - Evict
                - Surge
                - Migrate
                type: string
              steering:
                enum:
                - Nominate
                - SoftTaint
                - None
                type: string
                description: 'How the new pod is to be directed to a better node. Absent only in PodMoves
                  from older

                  versions, which never use Nominate.'
              controller:
                type: string
                description: 'With Nominate, the UID of the pod''s controller. Its new pods get Respread''s
                  scheduling gate

                  during the move.'
              cause:
                description: What the move repairs.
                enum:
                - Skew
                - BrokenAntiAffinity
                - Load
                - NodeAffinity
                - NodeTaints
                - PodAffinity
                - TopologySpread
                - PreferredNodeAffinity
                - Drain
                - MakeRoom
                type: string
              makesWayFor:
                properties:
                  name:
                    description: The object's name.
                    type: string
                  uid:
                    description: The object's UID.
                    type: string
                  namespace:
                    description: The pod's namespace.
                    type: string
                  workload:
                    description: 'The UID of the pod''s workload, or the key of its groupBy group. For
                      the cause MakeRoom, the

                      UID of the pod''s controller, if it has one.'
                    type: string
                  awaited:
                    additionalProperties:
                      type: string
                    default: {}
                    description: 'By UID, the node of each pod that still has to move after this move:
                      that pod, or the pods

                      that follow it. A Pending pod''s node is empty.'
                    maxProperties: 20
                    type: object
                  nodes:
                    default: []
                    description: 'The destinations of the moves that are to follow. No unrelated move
                      may use them until the

                      awaited pods have moved, or retryAfter has passed.'
                    items:
                      type: string
                    maxItems: 20
                    type: array
                required:
                - name
                - uid
                - namespace
                - workload
                type: object
                description: 'The Pending pod that this move makes room for. Or the pod whose required
                  rule it repairs, if

                  that takes other moves than its own.'
              goals:
                description: 'The policy''s spread goals when the move was planned. A move for skew has
                  to improve them; a

                  move for load need not.'
                items:
                  properties:
                    topologyKey:
                      description: The node label whose values are the domains, such as topology.kubernetes.io/zone.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    maxSkew:
                      default: 1
                      description: How many more replicas the fullest domain may hold than the emptiest
                        eligible one.
                      minimum: 1
                      type: integer
                    enoughDomains:
                      minimum: 2
                      type: integer
                      description: The goal is also met once the replicas span this many domains.
                  required:
                  - topologyKey
                  type: object
                maxItems: 8
                type: array
              load:
                additionalProperties:
                  type: integer
                type: object
                description: 'For the cause Load, how much of each resource the pod adds to its destination:
                  millicores for

                  cpu, and whole units such as bytes for the others.'
              source:
                description: The node that the pod leaves.
                type: string
              destinations:
                description: 'Nodes where the replacement fits and helps, best first. With Nominate or
                  a migration, only

                  the chosen node.'
                items:
                  type: string
                maxItems: 20
                minItems: 1
                type: array
              timeoutSeconds:
                description: The policy's moveTimeout plus the pod's grace period and the workload's minReadySeconds.
                maximum: 2147483648
                minimum: 1
                type: integer
            required:
            - pod
            - workload
            - sequence
            - policy
            - method
            - cause
            - goals
            - source
            - destinations
            - timeoutSeconds
            type: object
            x-kubernetes-validations:
            - message: a recorded move cannot be changed
              rule: self == oldSelf
          status:
            description: How far the move has come.
            properties:
              phase:
                enum:
                - Planned
                - Surging
                - Replacing
                - Migrating
                - Succeeded
                - Failed
                - Cancelled
                type: string
                default: Planned
                description: 'Planned, Surging while an extra pod starts, Replacing once the pod is evicted,
                  or Migrating,

                  and then Succeeded, Failed or Cancelled.'
              outcome:
                description: How the move ended, such as Improved or TimedOut.
                enum:
                - Improved
                - LandedNoBetter
                - TimedOut
                - EvictionRefused
                - MigrationFailed
                - Withdrawn
                - Interrupted
                type: string
              message:
                type: string
                description: How it ended or what it waits for, as a sentence.
              steering:
                properties:
                  mode:
                    enum:
                    - Nominate
                    - SoftTaint
                    - None
                    type: string
                    description: The steering that was used.
                  nodes:
                    default: []
                    description: The nodes that carry, or carried, the steering taint for this move.
                    items:
                      type: string
                    type: array
                  until:
                    format: date-time
                    type: string
                    description: 'When this move''s steering taints expire, or new pods stop getting the
                      scheduling gate. Absent

                      once steering has ended.'
                  note:
                    type: string
                    description: Why the move is unsteered, or why steering failed or ended early.
                type: object
                description: How the replacement is steered.
              releasedAt:
                format: date-time
                type: string
                description: 'When a surge detached the old pod from its ReplicaSet, which then starts
                  a new one. The old

                  pod keeps running.'
              requestedAt:
                format: date-time
                type: string
                description: 'Stored just before Respread asks to detach, evict or migrate the pod. Cleared
                  once the

                  request is known to have worked, or an eviction is refused for now.'
              evictedAt:
                format: date-time
                type: string
                description: When the pod was evicted.
              finishedAt:
                format: date-time
                type: string
                description: When the move ended.
              replacement:
                properties:
                  name:
                    description: The object's name.
                    type: string
                  uid:
                    description: The object's UID.
                    type: string
                  node:
                    description: The node that the new pod landed on.
                    type: string
                required:
                - name
                - uid
                - node
                type: object
                description: The new pod.
              holdsSlot:
                default: true
                description: 'Whether the move counts against maxConcurrentMoves. True while it runs.
                  If it fails or is

                  cancelled after the eviction, true until all of the workload''s replicas are available
                  again, not

                  counting any added since.'
                type: boolean
            type: object
            default: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodefailovers.respread.io
spec:
  group: respread.io
  scope: Cluster
  names:
    kind: NodeFailover
    singular: nodefailover
    plural: nodefailovers
    categories:
    - respread
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Node
      type: string
      jsonPath: .spec.node.name
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Waiting-For
      type: string
      jsonPath: .status.waitingFor
    - name: Proof
      type: string
      jsonPath: .status.proof.kind
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Respread's record of one outage of one node.
        type: object
        required:
        - spec
        properties:
          spec:
            description: The node, and when its outage began.
            properties:
              node:
                properties:
                  name:
                    description: The object's name.
                    type: string
                  uid:
                    description: The object's UID.
                    type: string
                required:
                - name
                - uid
                type: object
                description: The node.
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              since:
                description: When the node stopped being Ready.
                format: date-time
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              confirmedOff:
                default: false
                description: 'Set by an administrator to confirm that the machine is powered off. Suspended
                  or unreachable

                  is not off. Respread resets it if the node sends a heartbeat afterwards, or if Respread
                  powers

                  the machine on.'
                type: boolean
            required:
            - node
            - since
            type: object
          status:
            description: How far the failover has come.
            properties:
              phase:
                enum:
                - Stranded
                - Fencing
                - Releasing
                - Released
                - Recovered
                type: string
                default: Stranded
                description: 'Stranded, Fencing, Releasing, Released, and Recovered once the node is Ready
                  again or

                  deleted.'
              waitingFor:
                description: Why stranded pods are not force-deleted or gone yet, such as NoProof.
                enum:
                - Storm
                - NoProof
                - SharedVolume
                - KubeletAlive
                - Fencing
                - Finalizer
                - Settling
                - ReleaseNever
                - Observing
                - Paused
                type: string
              message:
                type: string
                description: The state of the outage, and what to do.
              deadline:
                format: date-time
                type: string
                description: 'When the outage becomes overdue and needs a person. While pods are stranded,
                  it is the time

                  by which they should be gone; afterwards, by which the node should be back. Nothing
                  is

                  force-deleted because it passes.'
              obstacle:
                type: string
                description: An API request for the node or a stranded pod that is refused or goes unanswered.
              vetoedBy:
                properties:
                  policy:
                    description: 'The policy that keeps Respread from fencing the node, or from setting
                      the out-of-service

                      taint on it.'
                    type: string
                  namespace:
                    description: The namespace of the pod that gives the blocking policy a say on the
                      node.
                    type: string
                  pod:
                    description: The name of the pod that gives the blocking policy a say on the node.
                    type: string
                  message:
                    description: Why the policy blocks the fence or the taint, and how to lift the block.
                    type: string
                required:
                - policy
                - namespace
                - pod
                - message
                type: object
                description: 'Another policy, with a pod on this node, that blocks fencing the node or
                  giving it the

                  out-of-service taint.'
              policy:
                type: string
                description: 'The PlacementPolicy that decides whether the node is fenced and tainted.
                  Each workload''s own

                  policy decides whether its pods are force-deleted.'
              lastSignOfLife:
                properties:
                  at:
                    description: The latest moment at which the node may have been heard from.
                    format: date-time
                    type: string
                  bootID:
                    description: The boot ID that its kubelet last reported.
                    type: string
                  heartbeat:
                    format: date-time
                    type: string
                    description: The time in its kubelet's last status, by the node's own clock.
                required:
                - at
                - bootID
                type: object
                description: The node's last heartbeat. Only proof that came after it counts.
              silentSince:
                format: date-time
                type: string
                description: 'The node''s last heartbeat before the outage. Kubernetes takes about a minute
                  from then to

                  call the node not Ready.'
              proof:
                properties:
                  kind:
                    enum:
                    - ConfirmedOff
                    - Fenced
                    - Watchdog
                    - CloudShutdown
                    - OutOfService
                    type: string
                    description: Where the proof comes from.
                  at:
                    description: When the proof that the machine is off was given.
                    format: date-time
                    type: string
                  bootID:
                    description: 'The node''s boot ID when the proof was given. If the node returns with
                      the same boot ID, the

                      machine was never off.'
                    type: string
                required:
                - kind
                - at
                - bootID
                type: object
                description: 'The proof that the machine is off: the one that is valid now, or else the
                  one that was acted

                  on.'
              fence:
                properties:
                  phase:
                    enum:
                    - Asking
                    - PoweringOff
                    - 'Off'
                    - Failed
                    - CalledOff
                    - Undone
                    type: string
                    description: 'Asking while a level''s power state is read, then PoweringOff, then
                      Off. Otherwise Failed,

                      CalledOff if Respread stopped the attempt, or Undone by a later power-on.'
                  policy:
                    type: string
                    description: The PlacementPolicy that began the last attempt, and decides on the power-on.
                  attempts:
                    default: 0
                    description: 'How many fencing attempts have ended after a power-off command, or failed.
                      Respread gives up

                      after three.'
                    type: integer
                  startedAt:
                    format: date-time
                    type: string
                    description: When the running fencing attempt turned to the level that it is trying
                      now.
                  commandedAt:
                    format: date-time
                    type: string
                    description: 'When Respread was first about to send the current level a power-off
                      command. The time is

                      stored first, so the command may never have been sent.'
                  firstCommandAt:
                    format: date-time
                    type: string
                    description: When Respread was first about to send any level a power-off command.
                  levels:
                    items:
                      properties:
                        name:
                          description: 'The fence level''s name: Redfish, or a set of fence agents such
                            as `level 1`.'
                          type: string
                        devices:
                          default: ''
                          description: A digest of its devices' addresses, which identifies the level
                            if its Secret is edited.
                          type: string
                        commanded:
                          default: false
                          description: 'Whether this level may have got a power-off command. Set once
                            the level has reported On, just

                            before the command is sent.'
                          type: boolean
                        commandedAt:
                          format: date-time
                          type: string
                          description: When Respread was last about to send this level a power-off command.
                        outdated:
                          type: boolean
                          description: 'Whether the machine has had power since this level''s power-off
                            command. If so, a later report

                            of Off is not taken as the result of that command.'
                        restored:
                          type: boolean
                          description: Whether this fence level has reported On again while Respread powers
                            the machine back on.
                        failure:
                          type: string
                          description: Why this fence level did not prove that the machine is off.
                      required:
                      - name
                      type: object
                    type: array
                    description: The levels that got a command, failed or gave the proof; the latest last.
                  onAt:
                    format: date-time
                    type: string
                    description: 'When a fence level last reported that the machine has power. An out-of-service
                      or shutdown

                      taint from before then does not prove that it is off.'
                  offAt:
                    format: date-time
                    type: string
                    description: When a level reported that the machine is off.
                  answeredAt:
                    format: date-time
                    type: string
                    description: 'When the fence level that gave the proof last reported Off. After 15
                      s, Respread asks it

                      again before releasing a pod on that proof.'
                  failure:
                    type: string
                    description: Why the last attempt failed.
                  failedAt:
                    format: date-time
                    type: string
                    description: When the last attempt failed.
                type: object
                description: How far powering the machine off has come.
              powerOn:
                properties:
                  phase:
                    enum:
                    - Waiting
                    - StaysOff
                    - PoweringOn
                    - PoweredOn
                    - Failed
                    - Returned
                    type: string
                    description: 'Waiting until it is safe, PoweringOn, PoweredOn, and Returned once the
                      node is Ready. With

                      StaysOff or Failed, a person has to power the machine on.'
                  message:
                    description: What the power-on waits for, or why it has stopped.
                    type: string
                  commandedAt:
                    format: date-time
                    type: string
                    description: 'When Respread was first about to send a power-on command. Earlier proof
                      that the machine is

                      off no longer counts.'
                  startedAt:
                    format: date-time
                    type: string
                    description: 'When the power-on turned to the fence level that it is restoring now,
                      or was resumed after a

                      wait.'
                  sentAt:
                    format: date-time
                    type: string
                    description: When Respread was last about to send the current level a power-on command.
                  trouble:
                    type: string
                    description: The last error from the fence level that is being powered on.
                required:
                - phase
                - message
                type: object
                description: 'How far powering the machine on again has come, under powerOn: AfterRelease.'
              watchdogClosedAt:
                format: date-time
                type: string
                description: 'When Respread first saw its fencing order in the Lease of the node''s watchdog
                  agent. From

                  then on, the machine will reset itself if it still has power. This is not proof yet.'
              holdsTaint:
                default: false
                description: 'Whether Respread wants its out-of-service taint on the node. The taint itself
                  is added or

                  removed afterwards.'
                type: boolean
              falseProof:
                default: false
                description: 'The node came back with its old boot ID after Respread acted on proof that
                  it was off, so

                  workloads may have run twice. The out-of-service taint stays until you delete this object.'
                type: boolean
              recoveredAt:
                format: date-time
                type: string
                description: When the node was Ready again.
              nodeDeletedAt:
                format: date-time
                type: string
                description: When Respread closed this record because the Node was deleted.
              workloads:
                default: []
                description: The VMs and stateful pods that this outage stranded, and what became of each.
                items:
                  properties:
                    kind:
                      description: 'The workload''s kind: a short name such as StatefulSet, or Kind.group.'
                      type: string
                    namespace:
                      description: The workload's namespace.
                      type: string
                    name:
                      description: The name of the VM, or else of the pod.
                      type: string
                    owner:
                      properties:
                        name:
                          description: The object's name.
                          type: string
                        uid:
                          description: The object's UID.
                          type: string
                      required:
                      - name
                      - uid
                      type: object
                      description: 'The VirtualMachineInstance that owned the pod, or else the pod''s
                        workload, such as its

                        StatefulSet.'
                    policy:
                      description: The PlacementPolicy that applies to this workload.
                      type: string
                    pods:
                      description: The workload's old pods on the failed node.
                      items:
                        properties:
                          name:
                            description: The object's name.
                            type: string
                          uid:
                            description: The object's UID.
                            type: string
                        required:
                        - name
                        - uid
                        type: object
                      type: array
                    restart:
                      enum:
                      - Automatic
                      - Manual
                      - Replaced
                      type: string
                      description: 'What happens once the old pods are gone: the workload restarts by
                        itself (Automatic), needs a

                        person (Manual), or is replaced under another name (Replaced).'
                    fate:
                      description: What has become of the workload, such as Stranded or Running.
                      enum:
                      - Stranded
                      - Restarting
                      - Stalled
                      - WillNotRestart
                      - Running
                      - LeftToOwner
                      - NotWanted
                      - NodeReturned
                      type: string
                    waitingFor:
                      description: Why the workload's pods are not force-deleted or gone yet, such as
                        NoProof.
                      enum:
                      - Storm
                      - NoProof
                      - SharedVolume
                      - KubeletAlive
                      - Fencing
                      - Finalizer
                      - Settling
                      - ReleaseNever
                      - Observing
                      - Paused
                      type: string
                    message:
                      description: What has become of the workload, and what to do.
                      type: string
                    obstacle:
                      type: string
                      description: 'The error of the last API request for the workload''s pods that was
                        refused or went

                        unanswered.'
                    releasedAt:
                      format: date-time
                      type: string
                      description: When Respread first saw that the workload's old pods were gone.
                    node:
                      type: string
                      description: The node on which the workload's new pod became Ready. Not updated
                        afterwards.
                    runningAt:
                      format: date-time
                      type: string
                      description: When the workload was Ready again, which ends its downtime.
                    leftAt:
                      format: date-time
                      type: string
                      description: When Respread stopped following the workload, without having seen it
                        run again.
                  required:
                  - kind
                  - namespace
                  - name
                  - owner
                  - policy
                  - pods
                  - restart
                  - fate
                  - message
                  type: object
                type: array
            type: object
            default: {}
