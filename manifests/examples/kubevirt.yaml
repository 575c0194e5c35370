# Keeps the replicas of KubeVirt's own components apart.
apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: kubevirt
spec:
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: In
        values: [kubevirt, kubevirt-hyperconverged, openshift-cnv]
  spread: {}
  # Warns when a taint keeps virt-handler off a node, or would after its next reboot.
  coverage: {}
---
# Gets VMs off dead nodes, once there is proof that the machine is off.
apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: virtual-machines
spec:
  namespaceSelector: {}
  failover: {}
