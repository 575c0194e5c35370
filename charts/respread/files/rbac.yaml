# A copy, made by `make crds`.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: respread
  namespace: respread-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: respread
rules:
  # What the decisions read.
  - apiGroups: [""]
    resources:
      [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers,
       resourcequotas, services]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [kubevirt.io]
    resources:
      [kubevirts, virtualmachines, virtualmachineinstances, virtualmachineinstancemigrations]
    verbs: [list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  # A kubelet's last sign of life. An overlay's namespace would move a Role out of kube-node-lease.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
  # No right, but the mark by which the admission policies know this account. It checks on them.
  - apiGroups: [respread.io]
    resources: [guards]
    verbs: [obey]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list]
  # Spread evicts.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # It migrates VMs. The admission policy keeps this to Respread's own migrations.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [create, delete]
  # Failover labels stranded pods and force-deletes them, which no eviction can do.
  # A surge relabels pods, and exact steering lifts its gate.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch, delete]
  # Exact steering nominates a node, once it has found its admission policy.
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    verbs: [list]
  # Taints, a node's outages, and the end of a drain. The admission policy keeps this to Respread's own.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  # Before making room for a pod: whether an autoscaler has said that it will add a node.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # What it writes down.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [respread.io]
    resources: [placementpolicies]
    verbs: [list, watch]
  - apiGroups: [respread.io]
    resources: [podmoves]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [respread.io]
    resources: [nodefailovers]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [respread.io]
    resources: [placementpolicies/status, podmoves/status, nodefailovers/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: respread
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: respread
subjects:
  - kind: ServiceAccount
    name: respread
    namespace: respread-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: respread
  namespace: respread-system
rules:
  # The Secrets bmc-<node> and fence-<node>. RBAC cannot match a prefix.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list]
  # What each fence device has reported while its node was up.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [respread-fence-trust]
    verbs: [get, create, patch]
  # Leader election.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [respread]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: respread
  namespace: respread-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: respread
subjects:
  - kind: ServiceAccount
    name: respread
    namespace: respread-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: respread-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-cluster-reader: "true"
rules:
  - apiGroups: [respread.io]
    resources: [nodefailovers, placementpolicies, podmoves]
    verbs: [get, list, watch]
---
# Enough for audit, plan, explain and status. Nobody is bound to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: respread-reader
rules:
  - apiGroups: [""]
    resources:
      [namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers,
       resourcequotas, services]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, volumeattachments]
    verbs: [list]
  - apiGroups: [kubevirt.io]
    resources:
      [kubevirts, virtualmachines, virtualmachineinstances, virtualmachineinstancemigrations]
    verbs: [list]
  - apiGroups: [hco.kubevirt.io]
    resources: [hyperconvergeds]
    verbs: [list]
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [list]
  - apiGroups: [respread.io]
    resources: [nodefailovers, placementpolicies, podmoves]
    verbs: [get, list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [respread]
    verbs: [list]
