"""Which steps a Profiler records, by Paddle's rules."""

import dataclasses
import enum
from collections.abc import Callable, Sequence

from xprof_tools._errors import UsageError, whole_number


class StepState(enum.IntEnum):
    """RECORD_AND_RETURN is the last step of a recording."""

    __module__ = "xprof_tools"

    CLOSED = 0
    READY = 1
    RECORD = 2
    RECORD_AND_RETURN = 3


@dataclasses.dataclass(frozen=True, kw_only=True)
class StepCycle:
    """After `skip_first` steps come `repeat` cycles of these steps. 0 repeats without end."""

    closed: int = 0
    ready: int = 0
    record: int = 1
    repeat: int = 0
    skip_first: int = 0


StepCycle.__module__ = "xprof_tools"
CYCLE_FIELDS = [field.name for field in dataclasses.fields(StepCycle)]
Schedule = StepCycle | Sequence[int] | Callable[[int], StepState] | None


def schedule_numbers(schedule: Schedule) -> list[int]:
    """Five for a cycle, two for a range of steps, and otherwise none."""
    if schedule is None or callable(schedule):
        return []
    if isinstance(schedule, StepCycle):
        return [whole_number(name, getattr(schedule, name)) for name in CYCLE_FIELDS]
    if not isinstance(schedule, tuple | list) or len(schedule) != 2:
        raise UsageError(f"a schedule is a StepCycle, (first, end) or a function; not {schedule!r}")
    return [whole_number("a step", step) for step in schedule]
