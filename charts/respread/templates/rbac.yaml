{{ include "respread.shared" (list . "rbac.yaml") }}
