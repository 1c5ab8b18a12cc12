"""A profile in the Callgrind format, which KCachegrind, speedscope and callgrind_annotate open.

See "Callgrind Format Specification" in Valgrind's manual. Layers and inlined functions are written
as if they were called, so that a viewer lists them.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

import kernelrig
from kernelrig.binary.source_frames import Frame, Frames
from kernelrig.performance.profile import COUNTER
from kernelrig.performance.samples import Samples
from kernelrig.results.text import one_line


def callgrind(samples: Samples, total: int, title: str) -> str:
    own, inclusive = Counter[Frame](), Counter[tuple[Frame, Frame]]()
    calls = Counter[tuple[Frame, Frame]]()
    for context in samples.contexts:
        by_place = Counter[Frames]()
        for address, times in context.times.items():
            by_place[samples.frames[address]] += times
        made = set()
        for frames, count in by_place.items():
            stack = (*context.callers, *frames)
            own[stack[-1]] += count
            edges = [
                (caller, callee._replace(line=0)) for caller, callee in itertools.pairwise(stack)
            ]
            inclusive.update(dict.fromkeys(edges, count))
            made.update(edges[max(0, len(context.callers) - 1) :])
        calls.update(dict.fromkeys(made, context.calls))
    if rest := total - own.total():
        own[Frame(COUNTER)] = rest
    head = ["# callgrind format", "version: 1", f"creator: kernelrig {kernelrig.__version__}"]
    head += [f"cmd: {one_line(title)}", "positions: line", "events: Instructions"]
    return "\n".join([*head, f"summary: {total}", *_body(own, inclusive, calls), ""])


def _body(
    own: Counter[Frame],
    inclusive: Counter[tuple[Frame, Frame]],
    calls: Counter[tuple[Frame, Frame]],
) -> Iterator[str]:
    numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def numbered(kind: str, name: str) -> str:
        """Always with a number, or a name that begins with a bracket would be taken for one."""
        is_new = name not in numbers[kind]
        number = numbers[kind].setdefault(name, len(numbers[kind]) + 1)
        return f"({number}) {one_line(name or '???', 4096)}" if is_new else f"({number})"

    callees = defaultdict(list)
    for caller, callee in inclusive:
        callees[caller].append(callee)
    places = sorted({*own, *callees})
    for (function, file), frames in itertools.groupby(places, lambda frame: frame[:2]):
        yield from ("", f"fl={numbered('file', file)}", f"fn={numbered('function', function)}")
        for frame in frames:
            if own[frame]:
                yield f"{frame.line} {own[frame]}"
            for callee in callees[frame]:
                yield f"cfi={numbered('file', callee.file)}"
                yield f"cfn={numbered('function', callee.function)}"
                yield f"calls={calls[frame, callee] or 1} 0"
                yield f"{frame.line} {inclusive[frame, callee]}"
