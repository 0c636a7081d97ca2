"""Times the formats of traces and events, and .gz output beside gzip -1."""

import argparse
import statistics
import tempfile
from pathlib import Path

from generate import generate
from programs import time_process

# The first is what the others are compared with.
CASES = {
    "trace.json": "--tool=trace_viewer",
    "trace.json.gz": "--tool=trace_viewer",
    "trace.pftrace": "--tool=trace_viewer --format=perfetto",
    "events.jsonl": "--tool=events --format=jsonl",
    "events.csv": "--tool=events --format=csv",
}


def report(convert: Path, session: Path, scratch: Path, runs: int) -> None:
    commands: dict[str, list[str | Path]] = {
        name: [convert, *flags.split(), "-o", scratch / name, session]
        for name, flags in CASES.items()
    }
    commands["gzip -1 of the JSON"] = ["gzip", "-1", "--keep", "--force", scratch / "trace.json"]
    print(f"{'output':22}{'seconds':>9}{'peak MB':>9}{'file MB':>9}{'JSON / file':>13}")
    for name, command in commands.items():
        samples = [time_process(command) for _ in range(runs)]
        seconds, peak_mb = map(statistics.median, zip(*samples, strict=True))
        size = (scratch / (name if name in CASES else "trace.json.gz")).stat().st_size
        ratio = (scratch / "trace.json").stat().st_size / size
        print(f"{name:22}{seconds:9.3f}{peak_mb:9.0f}{size / 1e6:9.1f}{ratio:13.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("session", type=Path, nargs="?", help="default: a generated one")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build" / "bin")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        session = flags.session or generate(scratch, 2, 50, 2000, 2000).parent
        report(flags.bin / "xprof-convert", session, scratch, flags.runs)


if __name__ == "__main__":
    main()
