"""The released version, taken from the repository's history."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
COMMIT = "cb09f82"


def check_out(home: Path) -> Path:
    """Needs the whole history, which a shallow clone lacks."""
    archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", home], input=archive, check=True)
    return home
