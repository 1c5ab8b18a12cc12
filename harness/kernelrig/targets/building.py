"""Building several targets at once, while the caller does something else."""

import contextlib
from collections.abc import Iterator, Sequence
from multiprocessing.pool import ThreadPool

from kernelrig.targets.target import BaseTarget


@contextlib.contextmanager
def building(targets: Sequence[BaseTarget]) -> Iterator[None]:
    """The targets are ready to start when the block ends."""
    with ThreadPool(len(targets)) as pool:
        built = pool.map_async(lambda target: target.prepare(), targets, 1)
        yield
        built.get()
