{{- if .Values.cleanup.enabled }}
{{- $name := printf "%s-cleanup" (include "respread.name" .) }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" }}
# It runs once the operator has lost its rights, so no mark can come back.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  annotations: {{ toJson $hook }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  annotations: {{ toJson $hook }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, patch]
  # It deletes none, but OpenShift asks for that right of whoever changes a pod's owners.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, patch, delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [list]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [list, delete]
  - apiGroups: [respread.io]
    resources: [podmoves]
    verbs: [list, patch]
  - apiGroups: [respread.io]
    resources: [nodefailovers]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [respread-fence-trust]
    verbs: [list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  annotations: {{ toJson $hook }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  backoffLimit: 2
  # Shorter than Helm waits, so that a failure takes the account away too.
  activeDeadlineSeconds: 240
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- include "respread.pod" . | nindent 6 }}
      containers:
        - {{- include "respread.container" . | nindent 10 }}
          args: [cleanup]
{{- end }}
