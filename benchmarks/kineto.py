"""Times a large Kineto trace's way to an op table, beside HolisticTraceAnalysis's loading of it."""

import argparse
import gzip
import re
import statistics
import sys
import tempfile
from pathlib import Path

from programs import Sample, time_process

ROOT = Path(__file__).parent.parent
# Its time leaves out its import.
HTA_CALL = """
import sys, time
from hta.trace_analysis import TraceAnalysis
start = time.perf_counter()
TraceAnalysis(trace_files={0: sys.argv[1]}, trace_dir="/", include_last_profiler_step=True)
print(time.perf_counter() - start)
"""
TIME = re.compile(r'("ts": *)(\d+)')
NUMBERED = re.compile(r'("(?:id|correlation|[Ee]xternal id)": *|ProfilerStep#)(\d+)')


def shifted(pattern: re.Pattern[str], text: str, by: int) -> str:
    return pattern.sub(lambda match: f"{match[1]}{int(match[2]) + by}", text)


def lengthen(source: Path, size_mb: float, path: Path) -> None:
    """Repeats the events in their own spelling, with later times and new ids."""
    stored = source.read_bytes()
    text = (gzip.decompress(stored) if source.suffix == ".gz" else stored).decode()
    first = text.index("[", text.index('"traceEvents"')) + 1
    last = [*re.finditer(r"}\s*]", text)][-1].start() + 1
    events = text[first:last]
    times_us = [int(match[2]) for match in TIME.finditer(events)]
    period_us = max(times_us) - min(times_us) + 1000
    ids = 1 + max(int(match[2]) for match in NUMBERED.finditer(events))
    with path.open("w") as file:
        file.write(text[:last])
        for copy in range(1, round(size_mb * 1e6 / len(events))):
            file.write("," + shifted(NUMBERED, shifted(TIME, events, copy * period_us), copy * ids))
        file.write(text[last:])


def time_hta(python: Path, trace: Path) -> Sample:
    output = trace.with_name("seconds")
    whole = time_process([python, "-c", HTA_CALL, trace], output)
    return Sample(float(output.read_text().split()[-1]), whole.peak_mb)


def show(name: str, samples: list[Sample], plain_mb: float) -> float:
    seconds, peak_mb = map(statistics.median, zip(*samples, strict=True))
    print(f"{name:32}{seconds:9.3f}{peak_mb:9.0f}{peak_mb / plain_mb:13.2f}")
    return float(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = ROOT / "testdata/gpu-torch-h200/eager.pt.trace.json.gz"
    parser.add_argument("trace", type=Path, nargs="?", default=default, help="it is repeated")
    parser.add_argument("--size_mb", type=float, default=100)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--hta_python", type=Path, help="one with HolisticTraceAnalysis installed")
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "bin")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "rank0.pt.trace.json"
        lengthen(flags.trace, flags.size_mb, trace)
        packed = Path(f"{trace}.gz")
        packed.write_bytes(gzip.compress(trace.read_bytes(), 1))
        plain_mb = trace.stat().st_size / 1e6
        print(f"{f'{plain_mb:.0f} MB':32}{'seconds':>9}{'peak MB':>9}{'peak / file':>13}")
        command = [flags.bin / "xprof-convert", "--tool=framework_op_stats", "--no_cache"]
        ours = [
            show(path.name, [time_process([*command, path]) for _ in range(flags.runs)], plain_mb)
            for path in (trace, packed)
        ]
        if flags.hta_python is None:
            print("--hta_python adds HolisticTraceAnalysis.", file=sys.stderr)
            return
        samples = [time_hta(flags.hta_python, trace) for _ in range(flags.runs)]
        theirs = show("HolisticTraceAnalysis", samples, plain_mb)
        print(f"{theirs / ours[0]:.1f} times as fast on the plain file")


if __name__ == "__main__":
    main()
