"""XProf's answers for machine-learning profiles, and a recorder for your own code."""

from xprof_tools import _native
from xprof_tools._errors import CaptureWarning, Error, FileError, UsageError
from xprof_tools._native import record
from xprof_tools._profiler import Profiler, Summary, export_to, record_memory
from xprof_tools._schedules import StepCycle, StepState
from xprof_tools._session import Session, diff, write_diff

__version__ = _native.version
__all__ = [
    "CaptureWarning",
    "Error",
    "FileError",
    "Profiler",
    "Session",
    "StepCycle",
    "StepState",
    "Summary",
    "UsageError",
    "diff",
    "export_to",
    "record",
    "record_memory",
    "write_diff",
]
