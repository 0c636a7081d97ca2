"""Runs clang-tidy on each file, unless it passed before with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def inputs_by_source(build_dir: Path) -> dict[Path, list[Path]]:
    """What the compiler read for each source file, from the last build."""
    inputs = {}
    for block in output_of("ninja", "-C", str(build_dir), "-t", "deps").split("\n\n"):
        paths = [Path(os.path.normpath(build_dir / x.strip())) for x in block.splitlines()[1:]]
        if paths:
            inputs[paths[0]] = paths
    return inputs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build_dir", type=Path, required=True)
    parser.add_argument("--cache_dir", type=Path, required=True)
    parser.add_argument("sources", type=Path, nargs="+")
    flags = parser.parse_args()
    build_dir = flags.build_dir.resolve()
    flags.cache_dir.mkdir(parents=True, exist_ok=True)

    database = json.loads((build_dir / "compile_commands.json").read_text())
    commands = {Path(entry["file"]): entry["command"] for entry in database}
    inputs = inputs_by_source(build_dir)
    settings = output_of("clang-tidy", "--version") + (ROOT / ".clang-tidy").read_text()

    def passes(source: Path) -> bool:
        key = hashlib.sha256((settings + commands[source].replace(str(ROOT), "")).encode())
        key.update(b"".join(digest(path) for path in inputs[source]))
        passed_before = flags.cache_dir / key.hexdigest()
        if passed_before.exists():
            return True
        # The commands are GCC's, and name warnings that Clang does not have. GCC's own library uses
        # what it deprecates, which only Clang reports.
        command = ["clang-tidy", "-quiet", "--extra-arg=-Wno-unknown-warning-option"]
        command.append("--extra-arg=-Wno-deprecated-declarations")
        run = subprocess.run([*command, "-p", build_dir, source], capture_output=True, text=True)
        if run.returncode == 0:
            passed_before.touch()
        else:
            print(run.stdout or run.stderr, flush=True)
        return run.returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, [source.resolve() for source in flags.sources]))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
