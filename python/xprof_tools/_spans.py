"""The parts of record() that need no speed: its arguments, and its use as a decorator."""

import functools
import inspect
import numbers
from collections.abc import Mapping
from typing import Any

from xprof_tools._errors import UsageError
from xprof_tools._native import record


def plain_arguments(arguments: object) -> dict[str, object]:
    """Numbers and texts alone, so that no cycle can pass through a span."""

    def plain(value: object) -> object:
        if isinstance(value, numbers.Integral):
            return value if isinstance(value, bool) else int(value)
        return float(value) if isinstance(value, numbers.Real) else str(value)

    if not isinstance(arguments, Mapping):
        raise UsageError(f"a span's arguments must be a dictionary, not {arguments!r}")
    return {str(name): plain(value) for name, value in arguments.items()}


def recorded(span: record, function: Any) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(recorded(span, function.__func__))
    if inspect.isclass(function) or not callable(function):
        raise UsageError(f"record() decorates functions, and not {function!r}")
    innermost = inspect.unwrap(function)
    if inspect.isgeneratorfunction(innermost) or inspect.isasyncgenfunction(innermost):
        # A call only makes the generator, so its span would be a wrong number.
        raise UsageError("record() cannot time a generator: use it inside, around the work")

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with span:
            return function(*arguments, **keywords)

    @functools.wraps(function)
    async def await_call(*arguments: Any, **keywords: Any) -> Any:
        with span:
            return await function(*arguments, **keywords)

    return await_call if inspect.iscoroutinefunction(function) else call
