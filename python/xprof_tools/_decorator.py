"""record() as a decorator."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from xprof_tools._errors import UsageError
from xprof_tools._native import record


def recorded(span: record, function: Callable[..., Any]) -> Callable[..., Any]:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        # A call only makes the generator, so its span would be a wrong number.
        raise UsageError("record() cannot time a generator: use it inside, around the work")

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        with span:
            return function(*arguments, **keywords)

    @functools.wraps(function)
    async def await_call(*arguments: Any, **keywords: Any) -> Any:
        # The tasks of one thread end in any order, so they cannot share a span.
        with span._copy():
            return await function(*arguments, **keywords)

    return await_call if inspect.iscoroutinefunction(function) else call
