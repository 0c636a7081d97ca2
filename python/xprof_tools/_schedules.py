"""Which steps a Profiler records, by Paddle's rules."""

import enum
from collections.abc import Callable, Sequence
from typing import NamedTuple

from xprof_tools._errors import UsageError


class StepState(enum.IntEnum):
    """RECORD_AND_RETURN is the last step of a recording."""

    CLOSED = 0
    READY = 1
    RECORD = 2
    RECORD_AND_RETURN = 3


class Cycle(NamedTuple):
    """After `skip_first` steps come `repeat` cycles of these steps. 0 repeats without end."""

    closed: int = 0
    ready: int = 0
    record: int = 1
    repeat: int = 0
    skip_first: int = 0


Schedule = Cycle | Sequence[int] | Callable[[int], StepState] | None


def schedule_numbers(schedule: Schedule) -> list[int]:
    """Five for a cycle, two for a range of steps, and otherwise none."""
    if schedule is None or callable(schedule):
        return []
    is_pair = isinstance(schedule, tuple | list) and len(schedule) == 2
    if not (is_pair or isinstance(schedule, Cycle)) or any(type(n) is not int for n in schedule):
        raise UsageError(
            f"a schedule is a function, or a Cycle or (first, end) of integers; not {schedule!r}"
        )
    return list(schedule)
