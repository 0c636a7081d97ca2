"""What every way of installing must give."""

import json
import os
import shutil
import subprocess

from conftest import BIN, TESTDATA

BUILD = BIN.parent
PROGRAMS = [
    f"xprof-{name}" for name in ("batch", "cache", "capture", "convert", "diff", "report", "tools")
]


def run(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def build_setting(name):
    lines = (BUILD / "CMakeCache.txt").read_text().splitlines()
    return next(line.partition("=")[2] for line in lines if line.startswith(f"{name}:"))


def user_of(prefix, folder):
    """Runs commands in an empty folder, with only this prefix and the system on PATH."""
    folder.mkdir()
    shutil.copy(TESTDATA / "tpu-synthetic/host0.xplane.pb", folder)
    (folder / "json").mkdir()
    events = [{"name": "work", "ph": "X", "pid": 1, "tid": 1, "ts": 0, "dur": 2000}]
    (folder / "json/a.trace.json").write_text(json.dumps(events))
    environment = {"PATH": f"{prefix}/bin:{os.defpath}", "HOME": str(folder)}
    return lambda *command, **more: run(*command, cwd=folder, env={**environment, **more})


def check_main_job(user):
    assert "overview_page" in user("xprof-tools", "list").stdout
    profile = json.loads(user("xprof-convert", "--tool=op_profile", "--group_by=category").stdout)
    assert profile["byCategory"]["children"][0]["name"] == "convolution"
    (row,) = json.loads(user("xprof-convert", "--tool=action_summary", "json").stdout)
    assert (row["action"], row["total_ms"]) == ("work", 2)
    assert "2 converted" in user("xprof-batch", "--output_dir=out", ".").stderr
    for program in PROGRAMS:
        assert user(program, "--version").stdout.startswith(program)
