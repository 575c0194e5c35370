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
      nodeSelector: {kubernetes.io/os: linux}
      containers:
        - name: agent
          image: respread
          args:
            - watchdog
            - --listen=$(HOST_IP):9473
            - --server=$(KUBERNETES_SERVICE_HOST):$(KUBERNETES_SERVICE_PORT)
            - --device=/dev/watchdog
            - --timeout=30
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: HOST_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
          ports:
            - {name: witness, containerPort: 9473, protocol: UDP}
          resources:
            requests: {cpu: 50m, memory: 48Mi}
            limits: {memory: 128Mi}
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
