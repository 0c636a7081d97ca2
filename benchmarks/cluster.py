"""Times a session of many hosts and a tree of many sessions: here, on Ray, and in a bucket.

It needs the Python package. It uses the Ray cluster and the bucket that it is given, and no other.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from batch import ROOT, make_tree
from programs import Sample, time_process

TOOLS = "--tools=overview_page,op_profile,hlo_stats,roofline_model,framework_op_stats"


def make_pod(capture: Path, folder: Path, hosts: int) -> Path:
    folder.mkdir(parents=True)
    first = shutil.copyfile(capture, folder / "host0.xplane.pb")
    for host in range(1, hosts):
        os.link(first, folder / f"host{host}.xplane.pb")
    return folder


def show(label: str, sample: Sample) -> None:
    print(f"  {label:44}{sample.seconds:9.3f} s{sample.peak_mb:8.0f} MB", flush=True)


def time_batches(flags: argparse.Namespace, logs: Path) -> None:
    """Memory is that of the calling process, without Ray's workers."""
    module = [sys.executable, "-m", "xprof_tools.batch"]
    on_ray = [*module, f"--ray_address={flags.ray_address}"]
    ways: dict[str, tuple[list[str], str]] = {"here": ([str(flags.bin / "xprof-batch")], str(logs))}
    if flags.ray_address:
        ways["Ray, shared folder"] = on_ray, str(logs)
    if flags.url:
        import fsspec

        url = f"{flags.url}/{logs.parent.name}/{logs.name}"
        system, path = fsspec.url_to_fs(url)
        system.put(f"{logs}/", f"{path}/", recursive=True, batch_size=4)
        ways["here, bucket"] = module, url
        if flags.ray_address:
            ways["Ray, bucket"] = on_ray, url
    for number, (label, (program, source)) in enumerate(ways.items()):
        call = [*program, TOOLS, "--no_cache", f"--output_dir={source}-out{number}", source]
        show(label, time_process(call))
        show(f"{label}, again", time_process(call))


def time_parts(flags: argparse.Namespace, scratch: Path) -> None:
    """With every host's op stats in the cache, what is left is the merge and the tools."""
    convert = [flags.bin / "xprof-convert", "--threads=1", TOOLS, f"--output_dir={scratch}/tools"]
    for hosts in (flags.hosts, 4 * flags.hosts):
        pod = make_pod(flags.capture, scratch / f"parts{hosts}", hosts)
        warm = time_process([flags.bin / "xprof-cache", "warm", "--threads=1", pod])
        show(f"one of {hosts} hosts, on one thread", Sample(warm.seconds / hosts, warm.peak_mb))
        show(f"merging {hosts} hosts, with the tools", time_process([*convert, pod]))
    entry_bytes = next(pod.glob("*.op_stats.pb")).stat().st_size
    print(f"  a host's op stats take {entry_bytes / 1e6:.2f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("capture", type=Path, help="each host is a copy of it")
    parser.add_argument(
        "--small",
        type=Path,
        default=ROOT / "testdata/cpu-jax-2hosts/host0.xplane.pb",
        help="each session is a copy of it",
    )
    parser.add_argument("--hosts", type=int, default=256)
    parser.add_argument("--sessions", type=int, default=1000)
    parser.add_argument("--ray_address", help="its workers must see this machine's TMPDIR")
    parser.add_argument("--url", help="a place to fill, such as s3://bucket/scratch")
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "bin")
    flags = parser.parse_args()
    os.environ.pop("XPROF_TOOLS_CACHE_DIR", None)
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{flags.hosts} hosts of {flags.capture.stat().st_size / 1e6:.1f} MB")
        time_batches(flags, make_pod(flags.capture, Path(scratch, "pod"), flags.hosts))
        time_parts(flags, Path(scratch))
        print(f"{flags.sessions} sessions of {flags.small.stat().st_size / 1e3:.0f} kB")
        time_batches(flags, make_tree(flags.small, Path(scratch, "tree"), flags.sessions))


if __name__ == "__main__":
    main()
