"""How the library's errors, warnings and notes reach Python."""

import logging
import operator
import sys
import warnings
from types import FrameType
from typing import Any

logger = logging.getLogger("xprof_tools")


class Error(Exception):
    """Any failure that this package explains."""

    __module__ = "xprof_tools"


class UsageError(Error, ValueError):
    """A wrong call: what a program answers with exit status 2."""

    __module__ = "xprof_tools"


class FileError(Error, OSError):
    """Input that cannot be read, or output that cannot be written: exit status 3."""

    __module__ = "xprof_tools"


class CaptureWarning(UserWarning):
    """An answer was given, but the capture is damaged or something around it failed."""

    __module__ = "xprof_tools"


def whole_number(name: str, value: Any, least: int = 0) -> int:
    """NumPy's too."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= value < 2**63:
        limit = " of 0 or more" if least == 0 else ""
        raise UsageError(f"{name} must be a whole number{limit}, not {value!r}")
    return operator.index(value)


def note(message: str) -> None:
    logger.info("%s", message)


def warn(message: str) -> None:
    """The warning points at the first caller outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, CaptureWarning, stacklevel=level)
