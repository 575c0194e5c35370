apiVersion: respread.io/v1alpha1
kind: NodeFailover
metadata:
  creationTimestamp: '2026-12-29T21:48:02Z'
  name: n1-20261229-214800
spec:
  confirmedOff: false
  node:
    name: n1
    uid: 0cb92450-59aa-4ec7-9059-5602506ba33d
  since: '2026-12-29T21:48:00Z'
status:
  falseProof: false
  fence:
    attempts: 0
    policy: main
    startedAt: '2026-12-29T21:48:02Z'
  holdsTaint: false
  lastSignOfLife:
    at: '2026-12-29T21:47:53Z'
    bootID: 1226dc99-14c6-470a-8504-916ad756f514
    heartbeat: '2026-12-29T21:47:53Z'
  message: n1 is being powered off
  phase: Fencing
  policy: main
  waitingFor: Fencing
  workloads:
  - fate: Stranded
    kind: StatefulSet
    message: n1 is being powered off
    name: db-0
    namespace: test-2
    owner:
      name: db
      uid: 6aa5fbbc-da84-45e6-a1ba-1b8feb460a28
    pods:
    - name: db-0
      uid: 41b15c75-a9a8-4cda-bfd6-711e23bd456e
    policy: main
    restart: Automatic
    waitingFor: Fencing
