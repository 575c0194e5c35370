apiVersion: respread.io/v1alpha1
kind: PodMove
metadata:
  creationTimestamp: '2026-12-25T14:34:59Z'
  name: web-ff994-1
  namespace: test-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: Deployment
    name: web
    uid: ff9945f0-698e-4a0c-b30f-5d4387aa70e8
spec:
  cause: Skew
  destinations:
  - n2
  goals:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
  method: Surge
  pod:
    name: web-b8845fdc5-nbcsd
    uid: ca4f2e71-6ba0-452a-8626-9930a6384ef6
  policy: main
  sequence: 1
  source: n1
  timeoutSeconds: 301
  workload:
    generation: 1
    kind: Deployment
    name: web
    uid: ff9945f0-698e-4a0c-b30f-5d4387aa70e8
status:
  finishedAt: '2026-12-25T14:34:59Z'
  holdsSlot: false
  message: its policy no longer acts on the workload
  outcome: Withdrawn
  phase: Cancelled
  releasedAt: '2026-12-25T14:34:59Z'
  replacement:
    name: web-b8845fdc5-qj5tx
    node: n2
    uid: 3bf385be-f0ef-4852-930e-70b1767b21f1
  steering:
    nodes:
    - n1
