"""Times xprof-batch on many small sessions, beside a Python loop over XProf if it is installed."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from generate import generate
from programs import Sample, installed_peers, time_process

ROOT = Path(__file__).resolve().parent.parent
# What xprof-batch runs by default on these captures.
TOOLS = (
    "overview_page,input_pipeline_analyzer,framework_op_stats,memory_profile,op_profile,"
    "hlo_stats,roofline_model,trace_viewer@"
)
# One process, which keeps XProf's cache between a session's tools. The time leaves out its import.
XPROF_LOOP = """
import sys, time
from pathlib import Path
from xprof.convert import raw_to_tool_data
logs, out, tools = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3].split(",")
start = time.perf_counter()
for capture in sorted(logs.rglob("*.xplane.pb")):
    folder = out / capture.parent.relative_to(logs)
    folder.mkdir(parents=True)
    for tool in tools:
        data, _ = raw_to_tool_data.xspace_to_tool_data([str(capture)], tool, {})
        (folder / f"{tool}.json").write_bytes(data.encode() if isinstance(data, str) else data)
print(time.perf_counter() - start)
"""


def make_tree(capture: Path, logs: Path, sessions: int) -> Path:
    for number in range(sessions):
        folder = logs / f"run{number // 10}/plugins/profile/{number % 10}"
        folder.mkdir(parents=True)
        shutil.copyfile(capture, folder / "host0.xplane.pb")
    os.sync()
    return logs


def one_round(flags: argparse.Namespace, capture: Path, scratch: Path) -> dict[str, Sample]:
    logs = make_tree(capture, scratch / "logs", flags.sessions)
    batch = [flags.bin / "xprof-batch", f"--tools={flags.tools}", f"--output_dir={scratch}/out"]
    samples = {"ours": time_process([*batch, logs]), "ours, again": time_process([*batch, logs])}
    if flags.xprof_sessions > 0:
        logs = make_tree(capture, scratch / "xprof_logs", flags.xprof_sessions)
        loop = [sys.executable, "-c", XPROF_LOOP, str(logs), f"{scratch}/xprof_out", flags.tools]
        peak_mb = time_process(loop, scratch / "seconds").peak_mb
        seconds = float((scratch / "seconds").read_text())
        samples["xprof"] = Sample(seconds * flags.sessions / flags.xprof_sessions, peak_mb)
    return samples


def report(flags: argparse.Namespace, capture: Path) -> None:
    samples: dict[str, list[Sample]] = defaultdict(list)
    for _ in range(flags.runs):
        with tempfile.TemporaryDirectory() as scratch:
            for program, sample in one_round(flags, capture, Path(scratch)).items():
                samples[program].append(sample)

    size_kb = capture.stat().st_size / 1e3
    name = capture.parent.name
    print(f"\n{flags.sessions} copies of {name}, {size_kb:.0f} kB each, median of {flags.runs}")
    print(f"{'program':16}{'seconds':>9}{'peak MB':>9}{'x our time':>12}")
    seconds = {key: statistics.median(x.seconds for x in runs) for key, runs in samples.items()}
    for program, runs in samples.items():
        peak_mb = statistics.median(x.peak_mb for x in runs)
        ratio = seconds[program] / seconds["ours"]
        print(f"{program:16}{seconds[program]:9.3f}{peak_mb:9.0f}{ratio:12.2f}")
    if 0 < flags.xprof_sessions != flags.sessions:
        print(f"XProf ran on {flags.xprof_sessions} sessions; its time is scaled from those.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", type=Path, nargs="*", help="default: three, of three sizes")
    parser.add_argument("--sessions", type=int, default=1000)
    parser.add_argument(
        "--xprof_sessions", type=int, default=100, help="the sample that XProf gets"
    )
    parser.add_argument("--tools", default=TOOLS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "bin")
    flags = parser.parse_args()
    if not shutil.which("time"):
        parser.error("GNU time is needed (Debian: apt install time)")
    if "xprof" not in installed_peers():
        flags.xprof_sessions = 0
    os.environ.pop("XPROF_TOOLS_CACHE_DIR", None)
    print(f"Tools: {flags.tools}")
    with tempfile.TemporaryDirectory() as scratch:
        for capture in flags.captures or [
            ROOT / "testdata/tpu-synthetic/host0.xplane.pb",
            ROOT / "testdata/cpu-jax-2hosts/host0.xplane.pb",
            generate(Path(scratch, "generated-tpu"), cores=2, steps=10, ops=500, instructions=500),
        ]:
            report(flags, capture)


if __name__ == "__main__":
    main()
