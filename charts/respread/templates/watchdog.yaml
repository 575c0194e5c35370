{{- if .Values.watchdog.enabled }}
{{- $operator := printf "name: %s, namespace: %q" (include "respread.name" .) .Release.Namespace }}
{{ .Files.Get "files/watchdog.yaml" | replace "name: respread, namespace: respread-system" $operator }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: respread-watchdog
  namespace: respread-watchdog
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: respread-watchdog
  # A new agent gets time to arm before the next ones disarm.
  minReadySeconds: 15
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: respread-watchdog
    spec:
      serviceAccountName: agent
      priorityClassName: system-node-critical
      # Agents have to reach each other while the API server, and so perhaps the CNI, is down.
      hostNetwork: true
      # An agent stops by itself once it has disarmed. To kill it before that resets its machine.
      terminationGracePeriodSeconds: 31536000
      tolerations:
        - operator: Exists
      nodeSelector: {{ toJson .Values.watchdog.nodeSelector }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      containers:
        - name: agent
          image: {{ include "respread.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - watchdog
            - --listen=$(HOST_IP):{{ .Values.watchdog.port }}
            - --server=$(KUBERNETES_SERVICE_HOST):$(KUBERNETES_SERVICE_PORT)
            - {{ print "--device=" .Values.watchdog.device | quote }}
            - --timeout={{ .Values.watchdog.timeout }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: HOST_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
          ports:
            - {name: witness, containerPort: {{ .Values.watchdog.port }}, protocol: UDP}
          resources: {{ toJson .Values.watchdog.resources }}
          # A container's first process misses a SIGTERM that comes before it has set its handler.
          lifecycle:
            preStop: {sleep: {seconds: 3}}
          # Only a privileged container may open a host's device, and only root this one.
          securityContext:
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: state, mountPath: /run/respread}
      volumes:
        - {name: state, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
{{- end }}
