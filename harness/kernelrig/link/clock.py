"""Time for deadlines. It stands still while this process is stopped, as by Ctrl-Z or a debugger.

No system has such a clock. Whoever waits for a device reads this one at least every `TICK`, so a
much longer gap between two readings was a stop, and does not count.
"""

import time

TICK = 0.2
"""The longest that any one read of a stream may wait, in seconds."""

_last = time.monotonic()
_counted = 0.0


def now() -> float:
    global _last, _counted
    reading = time.monotonic()
    _counted += min(reading - _last, 2 * TICK)
    _last = reading
    return _counted
