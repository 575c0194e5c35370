{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "respread.metadata" . | nindent 2 }}
  labels: {{ toJson .Values.serviceMonitor.labels }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: respread
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval | quote }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "respread.metadata" . | nindent 2 }}
  labels: {{ toJson .Values.prometheusRule.labels }}
spec:
  {{- (.Files.Get "files/rules.yaml" | fromYaml).spec | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "respread.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson .Values.dashboard.labels }}
data:
  respread.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
