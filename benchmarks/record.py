"""Times record() beside an empty Python `with` block. It fails above 3 times that."""

import contextlib
import statistics
import sys
import timeit

from xprof_tools import Profiler, record

MOST_TIMES_EMPTY = 3
CALLS, ROUNDS = 100_000, 15


class Empty:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        pass


def plain() -> None:
    pass


NAMES = {"Empty": Empty, "record": record, "span": record("work"), "decorated": record("f")(plain)}
# Each beside the empty block that is written in the same way.
CASES = {
    'with record("work"): pass': "with Empty(): pass",
    "with span: pass": "with empty: pass",
    "decorated()": "with empty: plain()",
}


def time_ns(statement: str, is_recording: bool) -> float:
    with Profiler() if is_recording else contextlib.nullcontext():
        names = {**NAMES, "empty": Empty(), "plain": plain}
        return timeit.timeit(statement, number=CALLS, globals=names) / CALLS * 1e9


def main() -> int:
    worst = 0.0
    for statement, empty in CASES.items():
        for is_recording in (False, True):
            rounds = [
                (time_ns(statement, is_recording), time_ns(empty, False)) for _ in range(ROUNDS)
            ]
            ours_ns = statistics.median(ours for ours, _ in rounds)
            ratio = statistics.median(ours / theirs for ours, theirs in rounds)
            state = "recording" if is_recording else "not recording"
            print(f"{statement:28}{state:15}{ours_ns:6.0f} ns{ratio:6.2f} x `{empty}`")
            worst = max(worst, ratio)
    return int(worst > MOST_TIMES_EMPTY)


if __name__ == "__main__":
    sys.exit(main())
