apiVersion: respread.io/v1alpha1
kind: PodMove
metadata:
  creationTimestamp: '2026-12-25T14:34:58Z'
  name: web-15e2b-1
  namespace: test-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: Deployment
    name: web
    uid: 15e2b33b-5a6f-4a32-b276-00485cc4a899
spec:
  cause: Skew
  destinations:
  - n2
  goals:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
  method: Evict
  pod:
    name: web-78958fcdc-5v6gx
    uid: 8518a730-5ca7-4408-bfb0-6d5d61db4f7a
  policy: main
  sequence: 1
  source: n1
  timeoutSeconds: 301
  workload:
    generation: 1
    kind: Deployment
    name: web
    uid: 15e2b33b-5a6f-4a32-b276-00485cc4a899
status:
  evictedAt: '2026-12-25T14:34:58Z'
  finishedAt: '2026-12-25T14:34:58Z'
  holdsSlot: true
  message: the replacement landed on n1, which is no better
  outcome: LandedNoBetter
  phase: Failed
  replacement:
    name: web-78958fcdc-zkmsh
    node: n1
    uid: 549b7bdb-b8b1-4d77-b155-93e8e07e0974
  steering:
    nodes: []
    note: unsteered, as the pod tolerates the taint
