# Generated from the Python models by `make crds`.
nameReference:
- kind: MutatingAdmissionPolicy
  fieldSpecs:
  - kind: MutatingAdmissionPolicyBinding
    path: spec/policyName
