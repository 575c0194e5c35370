apiVersion: respread.io/v1alpha1
kind: PodMove
metadata:
  creationTimestamp: '2026-12-25T14:34:55Z'
  name: web-cdcbc-1
  namespace: test-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: Deployment
    name: web
    uid: cdcbcb90-4468-4446-88de-3495f2226160
spec:
  cause: Skew
  destinations:
  - n2
  goals:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
  method: Evict
  pod:
    name: web-b8845fdc5-lvxts
    uid: 713df153-34d8-4dbe-b454-54b04937e4b6
  policy: main
  sequence: 1
  source: n1
  timeoutSeconds: 301
  workload:
    generation: 1
    kind: Deployment
    name: web
    uid: cdcbcb90-4468-4446-88de-3495f2226160
status:
  evictedAt: '2026-12-25T14:34:55Z'
  holdsSlot: true
  phase: Replacing
  steering:
    nodes:
    - n1
    until: '2026-12-25T14:35:25Z'
