"""The command that runs a stored case again, for the terminal, bug reports and the dashboard."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path


def replay_command(folder: Path, options: Sequence[str]) -> str:
    """Quoted for this system's shell."""
    words = ["kernelrig", "replay", str(folder), *options]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
