"""Where a commit stands in its repository, so that a bisection's runs take their proper places."""

import re
import subprocess

_SECONDS = 10


def commit_order(commit: str | None) -> tuple[int, int] | None:
    """The commit's time and its number of ancestors, which is 0 in a shallow clone.

    None unless it is a hash that git knows in the working directory. A name is not looked up, since
    another repository than the library's may have a tag of that name.
    """
    if not commit or not re.fullmatch("[0-9a-fA-F]{7,64}", commit):
        return None
    try:
        seconds = int(_git("show", "--no-patch", "--no-show-signature", "--format=%ct", commit))
        is_shallow = _git("rev-parse", "--is-shallow-repository") == "true"
        return seconds, 0 if is_shallow else int(_git("rev-list", "--count", commit))
    except (OSError, ValueError, subprocess.SubprocessError):
        return None


def _git(*arguments: str) -> str:
    done = subprocess.run(
        ["git", *arguments], capture_output=True, check=True, text=True, timeout=_SECONDS
    )
    return done.stdout.strip()
