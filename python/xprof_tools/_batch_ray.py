"""Runs a batch's sessions as Ray tasks, and the hosts of each as tasks of their own."""

import contextlib
import os
import socket
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from xprof_tools import _native
from xprof_tools._batch_output import Place, convert_into
from xprof_tools._errors import FileError, UsageError
from xprof_tools._remote import Store, as_text

# After this many deaths of its worker, the capture is taken to be the cause.
RETRIES = 5
# A session that waits for its hosts leaves its CPU, and Ray would start all others meanwhile.
SESSIONS_PER_CPU = 2
CONNECT_TIMEOUT_S = 20
SHARED_VARIABLES = ("XPROF_TOOLS_CACHE_DIR",)


class Call(NamedTuple):
    """What a worker needs to act as the calling process would."""

    arguments: list[str]
    version: str
    working_dir: str
    environment: dict[str, str]
    output_dir: str
    shared_paths: list[str]

    def converter(self) -> _native.Converter:
        if self.version != _native.version:
            raise UsageError(f"a worker has xprof-tools {_native.version}, and not {self.version}")
        # Only relative paths need it, and those are checked next.
        with contextlib.suppress(OSError):
            os.chdir(self.working_dir)
        for path in self.shared_paths:
            if not os.path.exists(path):
                raise FileError(f"a worker does not see {path}: give a shared folder, or a URL")
        os.environ.update(self.environment)
        return _native.Converter(self.arguments, Store())


def _cause(error: BaseException) -> str:
    cause = getattr(error, "cause", None) or error
    return str(cause).strip().splitlines()[0] if str(cause).strip() else type(cause).__name__


def digest_host(call: Call, task: bytes) -> bytes:
    return call.converter().digest(task)


def convert_session(call: Call, task: bytes, place: Place | None) -> tuple[bytes, bytes | None]:
    import ray

    converter = call.converter()
    hosts = converter.split_hosts(task)
    digests: dict[str, Any] = {}

    # The first call starts them all, so a session that is up to date starts none.
    def digest_of(host: str) -> bytes:
        if not digests:
            remote = ray.remote(max_retries=RETRIES)(digest_host)
            digests.update({name: remote.remote(call, each) for name, each in hosts.items()})
        try:
            return bytes(ray.get(digests[host]))
        except ray.exceptions.RayError as error:
            raise FileError(f"the task of the host {host} failed: {_cause(error)}") from error

    def convert(output_dir: str) -> bytes:
        return converter.convert(task, output_dir, digest_of if len(hosts) > 1 else None)

    if place is not None:
        return convert_into(place, Store(), convert)
    return convert(call.output_dir), None


def _knock(address: str) -> None:
    """Ray itself tries a dead address for many minutes, and meanwhile ignores signals."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if port.isdecimal():
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIMEOUT_S).close()


@contextlib.contextmanager
def connection(address: str) -> Iterator[Any]:
    try:
        import ray
    except ImportError as error:
        raise UsageError("--ray_address needs xprof-tools with its extra [ray]") from error
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        _knock(address)
        ray.init(address=address, log_to_driver=False, logging_level="ERROR")
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise FileError(f"{address}: cannot reach Ray: {_cause(error)}") from error
    try:
        yield ray
    finally:
        ray.shutdown()


def run_sessions(
    ray: Any,
    plan: _native.Plan,
    arguments: list[str],
    places: list[Place | None],
    on_done: Callable[[int, bytes, bytes | None], None],
    on_failure: Callable[[int, str], None],
) -> None:
    environment = {name: os.environ[name] for name in SHARED_VARIABLES if name in os.environ}
    output_dir = as_text(plan.output_dir)
    paths = [*map(as_text, plan.paths), os.path.join(output_dir, ".xprof-batch")]
    shared_paths = list(filter(os.path.exists, paths))
    call = Call(arguments, _native.version, os.getcwd(), environment, output_dir, shared_paths)
    remote = ray.remote(max_retries=RETRIES)(convert_session)
    running: dict[Any, int] = {}
    started = 0
    while running or started < len(places):
        if started % 64 == 0:  # A cluster may grow meanwhile.
            most_running = SESSIONS_PER_CPU * max(int(ray.cluster_resources().get("CPU", 0)), 1)
        if started < len(places) and len(running) < most_running:
            running[remote.remote(call, plan.task(started), places[started])] = started
            started += 1
            continue
        (done,), _ = ray.wait(list(running))
        session = running.pop(done)
        try:
            outcome, record = ray.get(done)
        except ray.exceptions.RayError as error:
            on_failure(session, f"its task failed: {_cause(error)}")
        else:
            on_done(session, outcome, record)
