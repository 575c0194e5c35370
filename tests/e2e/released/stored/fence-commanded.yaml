apiVersion: respread.io/v1alpha1
kind: NodeFailover
metadata:
  creationTimestamp: '2026-12-29T21:48:37Z'
  name: n1-20261229-214835
spec:
  confirmedOff: false
  node:
    name: n1
    uid: 216bb702-ed41-4ec6-b6fa-e3f6642f0e85
  since: '2026-12-29T21:48:35Z'
status:
  falseProof: false
  fence:
    attempts: 0
    commandedAt: '2026-12-29T21:48:39Z'
    levels:
    - commanded: true
      devices: 66d2c5d05f005390
      name: level 1
    policy: main
    startedAt: '2026-12-29T21:48:38Z'
  holdsTaint: false
  lastSignOfLife:
    at: '2026-12-29T21:48:29Z'
    bootID: 3dbd8d89-408f-4818-901d-0dfa50e2d4da
    heartbeat: '2026-12-29T21:48:28Z'
  message: n1 is being powered off
  phase: Fencing
  policy: main
  waitingFor: Fencing
  workloads:
  - fate: Stranded
    kind: StatefulSet
    message: n1 is being powered off
    name: db-0
    namespace: test-3
    owner:
      name: db
      uid: 257409e8-4e00-4633-bd21-7cbcb13c87fa
    pods:
    - name: db-0
      uid: 0a1dc61e-4fc6-4af0-92ac-ae460506700e
    policy: main
    restart: Automatic
    waitingFor: Fencing
