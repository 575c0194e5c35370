# A copy, made by `make crds`.
# The agents are privileged, so they have a namespace apart from the operator's restricted one.
apiVersion: v1
kind: Namespace
metadata:
  name: respread-watchdog
  labels:
    pod-security.kubernetes.io/enforce: privileged
    # `respread cleanup` removes it, once no agent is left.
    respread.io/disarm-first: "true"
---
# Some clusters allow a critical priority only in a namespace that has a quota for it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: critical-pods
  namespace: respread-watchdog
spec:
  hard:
    pods: "10000"
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [system-node-critical]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agent
  namespace: respread-watchdog
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agent
  namespace: respread-watchdog
rules:
  # The admission policy keeps an agent's writes to its own node's Lease.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, watch, create, patch]
  # On OpenShift.
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [privileged]
    verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: agent
  namespace: respread-watchdog
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: agent
subjects:
  - kind: ServiceAccount
    name: agent
    namespace: respread-watchdog
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: operator
  namespace: respread-watchdog
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: operator
  namespace: respread-watchdog
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: operator
subjects:
  - {kind: ServiceAccount, name: respread, namespace: respread-system}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: respread-watchdog-leases
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: respread-watchdog}
    resourceRules:
      - apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        operations: [CREATE, UPDATE]
  variables:
    - name: isAgent
      expression: request.userInfo.username == 'system:serviceaccount:respread-watchdog:agent'
    - name: changed
      expression: >-
        ['respread.io/orders', 'respread.io/report'].filter(key,
          object.metadata.?annotations[?key].orValue('') !=
            (oldObject == null ? '' : oldObject.metadata.?annotations[?key].orValue('')))
  validations:
    - message: a watchdog agent may write only the Lease of its own node
      reason: Forbidden
      expression: >-
        !variables.isAgent || object.metadata.name in
          request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
    - message: only the watchdog agent may write its report, and it may not write its orders
      reason: Forbidden
      expression: >-
        !((variables.isAgent ? 'respread.io/orders' : 'respread.io/report') in variables.changed)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: respread-watchdog-leases
spec:
  policyName: respread-watchdog-leases
  validationActions: [Deny]
---
# An armed agent that has lost its account can never disarm.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: respread-watchdog-disarm-first
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {respread.io/disarm-first: "true"}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        resourceNames: [respread-watchdog]
        operations: [DELETE]
      - apiGroups: ["", rbac.authorization.k8s.io]
        apiVersions: [v1]
        resources: [serviceaccounts, roles, rolebindings]
        resourceNames: [agent]
        operations: [DELETE]
        scope: Namespaced
  validations:
    - message: "the watchdog agents need this to disarm; first run: respread cleanup --watchdog-only"
      reason: Forbidden
      expression: "false"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: respread-watchdog-disarm-first
spec:
  policyName: respread-watchdog-disarm-first
  validationActions: [Deny]
