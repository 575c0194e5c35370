"""Pod specs that lean on the scheduler."""

from respread.sandbox.samples import drawn_to

UNSTEERABLE = {"tolerations": [{"operator": "Exists", "effect": "PreferNoSchedule"}]}
ALWAYS_RETURNS = {"affinity": drawn_to("n1")} | UNSTEERABLE
