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
                description: When it stopped being Ready.
                format: date-time
                type: string
                x-kubernetes-validations:
                - message: cannot be changed
                  rule: self == oldSelf
              confirmedOff:
                default: false
                description: 'Set by an administrator to confirm that the machine is powered off. Suspended
                  or

                  unreachable is not off. Respread resets it if the node sends a heartbeat afterwards.'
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
                description: Stranded, Fencing, Releasing, Released, and Recovered once the node is Ready
                  again.
              waitingFor:
                description: Why workloads are not released, such as NoProof.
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
                description: 'When the outage becomes overdue and needs a person. This is the deadline
                  for releasing the

                  pods, and after their release the deadline for the node''s return.'
              obstacle:
                type: string
                description: An API request for the node or a stranded pod that is refused or goes unanswered.
              vetoedBy:
                properties:
                  policy:
                    description: The policy that blocks the fence or the taint.
                    type: string
                  namespace:
                    description: The namespace of its pod on the node.
                    type: string
                  pod:
                    description: That pod's name.
                    type: string
                  message:
                    description: Why it does, and how to change that.
                    type: string
                required:
                - policy
                - namespace
                - pod
                - message
                type: object
                description: Another policy that blocks the fence or the taint.
              policy:
                type: string
                description: The PlacementPolicy that decides for the node as a whole.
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
                    description: When it was given.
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
                description: The proof that counts now, or else the one that was acted on.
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
                    description: How many attempts have failed or sent a command.
                    type: integer
                  startedAt:
                    format: date-time
                    type: string
                    description: When the running attempt began with its current level.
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
                          description: Redfish, or a level of fence agents, such as `level 1`.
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
                          description: 'Whether the machine has had power since that command. If so, a
                            later report of Off is not

                            taken as the result of the command.'
                        restored:
                          type: boolean
                          description: Whether the level has reported On again during the power-on.
                        failure:
                          type: string
                          description: Why the level gave no proof.
                      required:
                      - name
                      type: object
                    type: array
                    description: The levels that got a command, failed or gave the proof; the latest last.
                  onAt:
                    format: date-time
                    type: string
                    description: When a level last reported On. A taint from before then is not proof.
                  offAt:
                    format: date-time
                    type: string
                    description: When a level reported that the machine is off.
                  answeredAt:
                    format: date-time
                    type: string
                    description: When that level last confirmed Off. Pods are released only within 15
                      s of this.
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
                    description: Waiting, PoweringOn, PoweredOn and Returned; or StaysOff or Failed.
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
                    description: When the power-on began with its current level, or was resumed after
                      a pause.
                  sentAt:
                    format: date-time
                    type: string
                    description: When Respread was last about to send the current level a power-on command.
                  trouble:
                    type: string
                    description: That level's last error.
                required:
                - phase
                - message
                type: object
                description: 'How far powering it on again has come, under powerOn: AfterRelease.'
              watchdogClosedAt:
                format: date-time
                type: string
                description: 'When the Lease of the node''s watchdog agent was found closed. From then
                  on, the machine

                  resets itself if it still has power.'
              holdsTaint:
                default: false
                description: Whether Respread's out-of-service taint belongs on the node.
                type: boolean
              falseProof:
                default: false
                description: The node came back without having been off. The taint stays until you delete
                  this object.
                type: boolean
              recoveredAt:
                format: date-time
                type: string
                description: When the node was Ready again.
              workloads:
                default: []
                description: The VMs and stateful pods that were on the node.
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
                      description: The VirtualMachineInstance that owned the pod, or else its top controller.
                    policy:
                      description: The PlacementPolicy that applies to this workload.
                      type: string
                    pods:
                      description: Its pods on the node.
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
                      description: 'Once its pods are gone, whether it restarts by itself, needs a person,
                        or is replaced

                        under another name.'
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
                      description: Why the workload is not released, such as NoProof.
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
                      description: What has become of it, and what to do.
                      type: string
                    obstacle:
                      type: string
                      description: The last API request for its pods that was refused or went unanswered.
                    releasedAt:
                      format: date-time
                      type: string
                      description: When its pods were found gone.
                    node:
                      type: string
                      description: Where it runs now.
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
