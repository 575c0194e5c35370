# Generated from the source by `make crds`.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: respread-steering
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  paramKind:
    apiVersion: respread.io/v1alpha1
    kind: PodMove
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - pods
      operations:
      - CREATE
    - apiGroups:
      - respread.io
      apiVersions:
      - v1alpha1
      resources:
      - podmoves
      operations:
      - UPDATE
    - apiGroups:
      - respread.io
      apiVersions:
      - v1alpha1
      resources:
      - podmoves
      operations:
      - CREATE
  matchConditions:
  - name: is-a-probe-or-an-open-move
    expression: 'params == null ? request.dryRun : !has(params.status.finishedAt) && !has(params.status.replacement)'
  - name: is-that-move
    expression: params == null || request.resource.resource == 'pods' || object.metadata.uid == params.metadata.uid
      && 'respread.io/steer' in object.metadata.?labels.orValue({})
  - name: is-a-pod-of-that-move
    expression: '!(request.resource.resource == ''pods'') || object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && owner.uid == params.spec.?controller.orValue(''''))'
  - name: can-be-held
    expression: '!(request.resource.resource == ''pods'') || !has(object.spec.nodeName) && !object.spec.?schedulingGates.orValue([]).exists(gate,
      gate.name == ''respread.io/steer'')'
  - name: is-not-respread
    expression: '!(request.resource.resource == ''pods'') || object.metadata.?labels[?''app.kubernetes.io/name''].orValue('''')
      != ''respread'''
  - name: is-in-time
    expression: '!(request.resource.resource == ''pods'') || object.metadata.?managedFields.orValue([]).all(write,
      !has(write.time) || timestamp(write.time) < timestamp(params.metadata.creationTimestamp) + duration(string(params.spec.timeoutSeconds
      + 60) + ''s''))'
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: 'params == null ? [JSONPatch{op: ''add'', path: ''/metadata/annotations'', value: {''respread.io/steer'':
        ''works''}}] : !(request.resource.resource == ''pods'') ? [JSONPatch{op: ''add'', path: ''/metadata/labels/respread.io~1steer'',
        value: ''confirmed''}] : has(object.spec.schedulingGates) ? [JSONPatch{op: ''add'', path: ''/spec/schedulingGates/-'',
        value: {''name'': ''respread.io/steer''}}] : [JSONPatch{op: ''add'', path: ''/spec/schedulingGates'',
        value: [{''name'': ''respread.io/steer''}]}]'
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: respread-steering
spec:
  paramRef:
    selector:
      matchExpressions:
      - key: respread.io/steer
        operator: Exists
    parameterNotFoundAction: Allow
  policyName: respread-steering
  matchResources:
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - pods
      operations:
      - CREATE
    - apiGroups:
      - respread.io
      apiVersions:
      - v1alpha1
      resources:
      - podmoves
      operations:
      - UPDATE
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: respread-steering-probe
spec:
  policyName: respread-steering
  matchResources:
    resourceRules:
    - apiGroups:
      - respread.io
      apiVersions:
      - v1alpha1
      resources:
      - podmoves
      operations:
      - CREATE
