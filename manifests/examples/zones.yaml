# Spreads over zones first and nodes second, in namespaces labelled respread.io/spread=zones.
apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: zones
spec:
  namespaceSelector:
    matchLabels:
      respread.io/spread: zones
  spread:
    goals:
      - topologyKey: topology.kubernetes.io/zone
      - topologyKey: kubernetes.io/hostname
        enoughDomains: 3
    stableFor: 5m
