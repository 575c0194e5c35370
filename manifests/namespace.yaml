apiVersion: v1
kind: Namespace
metadata:
  name: respread-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# Some clusters allow a critical priority only in a namespace that has a quota for it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: critical-pods
  namespace: respread-system
spec:
  hard:
    pods: "10"
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [system-cluster-critical]
