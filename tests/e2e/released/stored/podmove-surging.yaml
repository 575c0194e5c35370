apiVersion: respread.io/v1alpha1
kind: PodMove
metadata:
  creationTimestamp: '2026-12-25T14:34:56Z'
  name: web-1703d-1
  namespace: test-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: Deployment
    name: web
    uid: 1703df60-d16a-4b3b-adcf-77ea42b91561
spec:
  cause: Skew
  destinations:
  - n2
  goals:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
  method: Surge
  pod:
    name: web-b8845fdc5-qmt98
    uid: ec5129a7-fdd4-483d-b565-f447ed938a88
  policy: main
  sequence: 1
  source: n1
  timeoutSeconds: 301
  workload:
    generation: 1
    kind: Deployment
    name: web
    uid: 1703df60-d16a-4b3b-adcf-77ea42b91561
status:
  holdsSlot: true
  phase: Surging
  releasedAt: '2026-12-25T14:34:56Z'
  steering:
    nodes:
    - n1
    until: '2026-12-25T14:35:26Z'
