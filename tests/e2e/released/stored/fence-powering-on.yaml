apiVersion: respread.io/v1alpha1
kind: NodeFailover
metadata:
  creationTimestamp: '2026-12-29T21:49:49Z'
  name: n1-20261229-214947
spec:
  confirmedOff: false
  node:
    name: n1
    uid: d8674577-c334-4141-bf34-cf00f65cff8a
  since: '2026-12-29T21:49:47Z'
status:
  falseProof: false
  fence:
    attempts: 1
    levels:
    - commanded: true
      devices: a8bc65ff0042140a
      name: level 1
    policy: main
  holdsTaint: true
  lastSignOfLife:
    at: '2026-12-29T21:49:41Z'
    bootID: 78e3cec7-62b2-4a58-ab1b-b0f01b9243e7
    heartbeat: '2026-12-29T21:49:40Z'
  message: 'the old pods are gone; running elsewhere: 1 of 1 workload; the machine is being powered on'
  phase: Released
  policy: main
  powerOn:
    commandedAt: '2026-12-29T21:49:55Z'
    message: the machine is being powered on
    phase: PoweringOn
    startedAt: '2026-12-29T21:49:55Z'
  proof:
    at: '2026-12-29T21:49:54Z'
    bootID: 78e3cec7-62b2-4a58-ab1b-b0f01b9243e7
    kind: Fenced
  workloads:
  - fate: Running
    kind: StatefulSet
    message: runs on n2
    name: db-0
    namespace: test-5
    node: n2
    owner:
      name: db
      uid: f214a6e1-b831-410f-9f2b-a039577a82e7
    pods:
    - name: db-0
      uid: 198f33da-4819-4dbd-9373-939c8d659147
    policy: main
    releasedAt: '2026-12-29T21:49:55Z'
    restart: Automatic
