"""`make lab`: a shell beside a running lab."""

import os
import subprocess
import sys
from pathlib import Path

from lab.build import helm
from lab.cluster import running_lab

print("Booting the machines, which takes a minute or two...")
with running_lab(int(os.environ.get("MACHINES", 3))) as lab:
    env = lab.plane.environment()
    env["PATH"] = os.pathsep.join(
        (str(Path(sys.executable).parent), str(helm().parent), env["PATH"])
    )
    print(f"""The nodes are {", ".join(lab.machines)}. This shell has kubectl, helm and respread.
docs/contributing/lab.md walks through a failover. The lab ends with the shell.""")
    subprocess.run(["bash", "--norc"], env=env | {"PS1": "lab$ ", "LAB": str(lab.plane.home)})
