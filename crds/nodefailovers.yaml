# Generated from the source by `make crds`.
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
