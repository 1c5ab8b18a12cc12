"""Telling the user what a slow step at a board is doing."""

import sys
import time

_EVERY = 2.0


def tell(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Progress:
    """Call it with the fraction that is done. It says nothing of a step that ends quickly."""

    def __init__(self, step: str) -> None:
        self._step, self._told = step, time.monotonic()

    def __call__(self, fraction: float) -> None:
        if (now := time.monotonic()) - self._told >= _EVERY:
            self._told = now
            tell(f"{self._step}: {fraction:.0%}")
