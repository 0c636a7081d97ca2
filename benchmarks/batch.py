"""Times xprof-batch on many small sessions, beside a Python loop over XProf if it is installed."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from programs import Sample, installed_peers, time_process

ROOT = Path(__file__).resolve().parent.parent
TOOLS = (
    "overview_page,input_pipeline_analyzer,framework_op_stats,memory_profile,op_profile,"
    "hlo_stats,roofline_model"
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


def one_round(flags: argparse.Namespace, scratch: Path) -> dict[str, Sample]:
    logs = make_tree(flags.capture, scratch / "logs", flags.sessions)
    batch = [flags.bin / "xprof-batch", f"--tools={flags.tools}", f"--output_dir={scratch}/out"]
    samples = {"ours": time_process([*batch, logs]), "ours, again": time_process([*batch, logs])}
    if flags.xprof_sessions > 0:
        logs = make_tree(flags.capture, scratch / "xprof_logs", flags.xprof_sessions)
        loop = [sys.executable, "-c", XPROF_LOOP, logs, scratch / "xprof_out", flags.tools]
        peak_mb = time_process(loop, scratch / "seconds").peak_mb
        seconds = float((scratch / "seconds").read_text())
        samples["xprof"] = Sample(seconds * flags.sessions / flags.xprof_sessions, peak_mb)
    return samples


def report(flags: argparse.Namespace) -> None:
    samples: dict[str, list[Sample]] = defaultdict(list)
    for _ in range(flags.runs):
        with tempfile.TemporaryDirectory() as scratch:
            for program, sample in one_round(flags, Path(scratch)).items():
                samples[program].append(sample)

    size_kb = flags.capture.stat().st_size / 1e3
    print(f"{flags.sessions} sessions of {size_kb:.0f} kB, median of {flags.runs}: {flags.tools}")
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
    sample = ROOT / "testdata" / "tpu-synthetic" / "host0.xplane.pb"
    parser.add_argument(
        "capture", type=Path, nargs="?", default=sample, help="each is a copy of it"
    )
    parser.add_argument("--sessions", type=int, default=1000)
    parser.add_argument("--xprof_sessions", type=int, help="a sample for XProf (default: all)")
    parser.add_argument("--tools", default=TOOLS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "bin")
    flags = parser.parse_args()
    if not shutil.which("time"):
        parser.error("GNU time is needed (Debian: apt install time)")
    if flags.xprof_sessions is None:
        flags.xprof_sessions = flags.sessions if "xprof" in installed_peers() else 0
    os.environ.pop("XPROF_TOOLS_CACHE_DIR", None)
    report(flags)


if __name__ == "__main__":
    main()
