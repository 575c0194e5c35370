apiVersion: v1
kind: Namespace
metadata:
  name: respread-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
    # The uninstall leaves it, as it holds the administrator's fence Secrets.
    respread.io/keep: "true"
---
# Some clusters allow a critical priority only in a namespace that has a quota for it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: critical-pods
  namespace: respread-system
spec:
  hard:
    pods: "1000"
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [system-cluster-critical]
---
# `kubectl delete -k` deletes the namespace first, while this still stands.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: respread-fence-secrets
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: respread.io/v1alpha1, kind: PlacementPolicy}
  matchConstraints:
    objectSelector:
      matchLabels: {respread.io/keep: "true"}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [DELETE]
  validations:
    - message: >-
        a PlacementPolicy fences, so this namespace is kept with its Secrets bmc-* and fence-*;
        to delete it and them, first remove its label respread.io/keep
      reason: Forbidden
      expression: "!has(params.spec.failover) || !has(params.spec.failover.fencing)"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: respread-fence-secrets
spec:
  policyName: respread-fence-secrets
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
  validationActions: [Deny]
