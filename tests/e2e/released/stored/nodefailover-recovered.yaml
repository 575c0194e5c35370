apiVersion: respread.io/v1alpha1
kind: NodeFailover
metadata:
  creationTimestamp: '2026-12-25T14:35:03Z'
  name: n1-20261225-143501
spec:
  confirmedOff: false
  node:
    name: n1
    uid: ba4e1c5f-7815-41ac-98c2-a56511b3a056
  since: '2026-12-25T14:35:01Z'
status:
  falseProof: false
  fence:
    attempts: 1
  holdsTaint: false
  lastSignOfLife:
    at: '2026-12-25T14:34:55Z'
    bootID: fd4f2d62-d08c-420d-806d-02558649c0da
    heartbeat: '2026-12-25T14:34:54Z'
  message: the node is Ready again
  phase: Recovered
  policy: main
  proof:
    at: '2026-12-25T14:35:04Z'
    bootID: fd4f2d62-d08c-420d-806d-02558649c0da
    kind: Fenced
  recoveredAt: '2026-12-25T14:35:04Z'
  workloads:
  - fate: Running
    kind: StatefulSet
    message: runs on n3
    name: db-0
    namespace: test-1
    node: n3
    owner:
      name: db
      uid: 9b9e5245-b342-4b4e-b88a-f7dee0222756
    pods:
    - name: db-0
      uid: da605a19-d974-4ca8-bde6-ec6de2c9feb5
    policy: main
    releasedAt: '2026-12-25T14:35:04Z'
    restart: Automatic
