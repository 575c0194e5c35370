apiVersion: respread.io/v1alpha1
kind: NodeFailover
metadata:
  creationTimestamp: '2026-12-29T21:49:09Z'
  name: n1-20261229-214907
spec:
  confirmedOff: false
  node:
    name: n1
    uid: aeadc050-27d4-4011-979a-7a2407b801b0
  since: '2026-12-29T21:49:07Z'
status:
  falseProof: false
  fence:
    attempts: 1
    levels:
    - commanded: true
      devices: f2575bbaa4aa75f0
      name: level 1
    offAt: '2026-12-29T21:49:12Z'
    policy: main
  holdsTaint: false
  lastSignOfLife:
    at: '2026-12-29T21:49:00Z'
    bootID: b08dbaf6-b773-4c05-94ff-b859f911c602
    heartbeat: '2026-12-29T21:48:59Z'
  message: policy main is paused
  phase: Stranded
  policy: main
  powerOn:
    message: the machine is not powered on yet, as policy main is paused
    phase: Waiting
  proof:
    at: '2026-12-29T21:49:12Z'
    bootID: b08dbaf6-b773-4c05-94ff-b859f911c602
    kind: Fenced
  waitingFor: Paused
  workloads:
  - fate: Stranded
    kind: StatefulSet
    message: policy main is paused
    name: db-0
    namespace: test-4
    owner:
      name: db
      uid: 1341e028-5b1f-4b5d-b03f-2230ba97d93c
    pods:
    - name: db-0
      uid: 00de49f7-a4cd-43cd-9556-713b5c04681c
    policy: main
    restart: Automatic
    waitingFor: Paused
