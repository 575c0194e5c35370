# Generated from the source by `make crds`.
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
