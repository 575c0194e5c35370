# Generated from the source by `make crds`.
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
