{{- define "respread.cleanup" }}
{{- $args := index . 3 }}
{{- $name := printf "%s-%s" (include "respread.name" (index . 0)) (index . 1) }}
{{- $hook := dict "helm.sh/hook" (index . 2) "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" }}
{{- with index . 0 }}
---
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
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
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
  # To remove the watchdog agents.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [respread-watchdog]
    verbs: [get, patch]
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [respread-watchdog]
    verbs: [delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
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
          args: {{ toJson $args }}
{{- end }}
{{- end }}

{{- /* The agents need their account to disarm, so they go before anything else. */}}
{{- if .Values.watchdog.enabled }}
{{ include "respread.cleanup" (list . "disarm" "pre-delete" (list "cleanup" "--watchdog-only")) }}
{{- end }}
{{- /* The rest is removed once the operator has lost its rights, so that no mark can come back. */}}
{{- if .Values.cleanup.enabled }}
{{ include "respread.cleanup" (list . "cleanup" "post-delete" (list "cleanup")) }}
{{- end }}
