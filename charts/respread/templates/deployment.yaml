apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "respread.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: respread
  template:
    metadata:
      labels: {{ merge (dict "app.kubernetes.io/name" "respread") .Values.podLabels | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "respread.name" . }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      terminationGracePeriodSeconds: 15
      {{- include "respread.pod" . | nindent 6 }}
      # A hard rule, as a node that held both replicas could take them down together. Dead and
      # cordoned nodes do not count, so a single node still runs both.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: respread
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: respread
      tolerations:
        - key: node.kubernetes.io/not-ready
          operator: Exists
          effect: NoExecute
          tolerationSeconds: 15
        - key: node.kubernetes.io/unreachable
          operator: Exists
          effect: NoExecute
          tolerationSeconds: 15
        {{- range .Values.tolerations }}
        - {{ toJson . }}
        {{- end }}
      containers:
        - {{- include "respread.container" . | nindent 10 }}
          args: [run, "--listen=:8080"]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: 8080
          {{- range $probe, $path := dict "startupProbe" "/healthz" "livenessProbe" "/healthz" "readinessProbe" "/readyz" }}
          {{ $probe }}: {{ merge (dict "httpGet" (dict "path" $path "port" "metrics")) (get $.Values $probe) | toJson }}
          {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 16Mi}}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "respread.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: respread
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "respread.name" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: respread
spec:
  clusterIP: None
  # A replica that is not ready has the most to say.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: respread
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
{{- if hasPrefix "system-" .Values.priorityClassName }}
---
# Some clusters allow a critical priority only in a namespace that has a quota for it.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "respread.metadata" . | nindent 2 }}
spec:
  hard:
    pods: "1000"  # It counts others' critical pods too, as in kube-system.
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [{{ .Values.priorityClassName | quote }}]
{{- end }}
