apiVersion: respread.io/v1alpha1
kind: PodMove
metadata:
  creationTimestamp: '2026-12-29T21:47:31Z'
  labels:
    respread.io/steer: confirmed
  name: web-5aa71-1
  namespace: test-1
  ownerReferences:
  - apiVersion: apps/v1
    kind: Deployment
    name: web
    uid: 5aa71dea-bdab-49f7-ae2b-6e9ce718fb8a
spec:
  cause: Skew
  controller: eba4910e-ff81-48bd-88af-13c1863f3d3f
  destinations:
  - n2
  goals:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
  method: Surge
  pod:
    name: web-b8845fdc5-khvf8
    uid: b31ad548-ac62-4fb6-b3b8-32b45370fc4e
  policy: main
  sequence: 1
  source: n1
  steering: Nominate
  timeoutSeconds: 301
  workload:
    generation: 1
    kind: Deployment
    name: web
    uid: 5aa71dea-bdab-49f7-ae2b-6e9ce718fb8a
status:
  holdsSlot: true
  phase: Surging
  releasedAt: '2026-12-29T21:47:31Z'
  replacement:
    name: web-b8845fdc5-8tzgn
    node: n2
    uid: 9600eb75-4e2b-4bc3-b3bb-0e6a4436ac69
  steering:
    mode: Nominate
    nodes: []
