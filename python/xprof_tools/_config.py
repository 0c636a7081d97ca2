"""Reads a Profiler's JSON configuration, in the layout of Paddle's get_profiler()."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from xprof_tools import _native
from xprof_tools._errors import FileError, UsageError
from xprof_tools._remote import Store
from xprof_tools._schedules import CYCLE_FIELDS, StepCycle

PLAIN_TYPES = {"timer_only": bool, "max_buffer_bytes": int, "host_name": str}
EXPORTERS = ("export_to", "export_protobuf", "export_chrome_tracing")


def load(path: str) -> Any:
    try:
        if _native.is_url(path):
            return json.loads(Store().read(path))
        with open(path, "rb") as file:
            return json.load(file)
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"{path}: cannot open: {error.strerror}") from error
    except ValueError as error:
        raise UsageError(f"{path}: it is not JSON: {error}") from error


def _check_keys(where: str, value: object, known: Iterable[str]) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise UsageError(f"{where} must be an object, not {value!r}")
    for key in value:
        if key not in known:
            raise UsageError(f"{where} has no key {key!r}; its keys are: {', '.join(known)}")
    return value


def _arguments(
    where: str, value: object, functions: Iterable[str], names: Iterable[str]
) -> dict[str, Any]:
    """Of {function: {"args": [], "kwargs": {}}}. Its "module" is never imported."""
    calls = _check_keys(where, value, functions)
    if len(calls) != 1:
        raise UsageError(f"{where} must name one of: {', '.join(functions)}")
    ((function, call),) = calls.items()
    where = f"{where}.{function}"
    call = _check_keys(where, call, ("module", "use_direct", "args", "kwargs"))
    by_place = call.get("args", [])
    if not isinstance(by_place, list) or len(by_place) > len(list(names)):
        raise UsageError(f"{where}.args must be a list of at most: {', '.join(names)}")
    by_name = _check_keys(f"{where}.kwargs", call.get("kwargs", {}), names)
    return {**dict(zip(names, by_place, strict=False)), **by_name}


def _schedule(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    if "make_scheduler" in value:
        return StepCycle(**_arguments("scheduler", value, ["make_scheduler"], CYCLE_FIELDS))
    return StepCycle(**_check_keys("scheduler", value, CYCLE_FIELDS))


def profiler_options(config: object, export_to: Callable[[str], object]) -> dict[str, Any]:
    keys = ("scheduler", "on_trace_ready", "targets", *PLAIN_TYPES)
    given = {
        k: v for k, v in _check_keys("the configuration", config, keys).items() if v is not None
    }
    options = {key: given[key] for key in PLAIN_TYPES if key in given}
    for key, value in options.items():
        if type(value) is not PLAIN_TYPES[key]:
            raise UsageError(
                f"{key} must be of the type {PLAIN_TYPES[key].__name__}, not {value!r}"
            )
    targets = given.get("targets", [])
    if not isinstance(targets, list) or any(str(each).upper() != "CPU" for each in targets):
        raise UsageError(f'targets can only be ["CPU"], since no device is traced; not {targets!r}')
    options["schedule"] = _schedule(given.get("scheduler"))
    if "on_trace_ready" in given:
        call = _arguments(
            "on_trace_ready", given["on_trace_ready"], EXPORTERS, ("dir_name", "worker_name")
        )
        if not isinstance(call.get("dir_name"), str):
            raise UsageError("on_trace_ready needs a dir_name, the folder to write to")
        options["on_trace_ready"] = export_to(call["dir_name"])
        if call.get("worker_name") is not None:
            options.setdefault("host_name", str(call["worker_name"]))
    return options
