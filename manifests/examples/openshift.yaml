# Keeps apart the replicas that users notice first when a node takes all of them.
apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: openshift
spec:
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: In
        values:
          - openshift-authentication
          - openshift-console
          - openshift-image-registry
          - openshift-ingress
          - openshift-monitoring
  spread:
    # Long enough that nothing moves between two nodes of an upgrade.
    stableFor: 10m
    maxConcurrentMoves: 1
