"""What the two processes say to each other, pickled.

The source goes one way. Lists of cases come back, and then None or the error that ended them.
"""

import copyreg
import io
import pickle

from kernelrig.ops import Operator
from kernelrig.ops.registry import shipped_operators


def _shipped(name: str) -> Operator:
    return shipped_operators()[name]


class _Pickler(pickle.Pickler):
    # An operator is code, which both sides have.
    dispatch_table = copyreg.dispatch_table | {Operator: lambda op: (_shipped, (op.name,))}


def encode(message: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(message)
    return file.getvalue()
