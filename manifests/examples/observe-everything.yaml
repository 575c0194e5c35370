# A safe start: reports what Respread would do anywhere, and touches nothing.
# Its priority is low, so that any other policy wins over it.
apiVersion: respread.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: observe-everything
spec:
  namespaceSelector: {}
  mode: Observe
  priority: -100
  spread:
    workloads: [Deployment, StatefulSet, VirtualMachine]
  failover:
    workloads: [VirtualMachine, StatefulSet, Deployment]
    # Or the pods that it observes would keep other policies from fencing their nodes.
    veto: false
