"""Runs the examples of docs/python.md as they are written there."""

import re
import shutil
import subprocess

import pytest
from conftest import ROOT, VENV, with_package
from xprof_tools import Profiler

PAGE = (ROOT / "docs/python.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.parametrize(
    ("example", "printed"),
    [*zip(EXAMPLES, ("unchanged", '"dot.1"', "load_batch", ""), strict=True)],
    ids=["session", "xprof", "recorder", "lightning"],
)
def test_an_example(example, printed, tpu, tmp_path):
    shutil.move(tpu.parent, tmp_path / "logs")
    python = (VENV.with_name("lightning") if "lightning" in example else VENV) / "bin/python"
    command = [python, "-c", example]
    done = subprocess.run(command, cwd=tmp_path, env=with_package(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert printed in done.stdout


def test_the_configuration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (config,) = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)
    (tmp_path / "profiler.json").write_text(config)
    with Profiler.from_config("profiler.json") as profiler:
        for _ in range(6):
            profiler.step()
    assert len(list(tmp_path.glob("timings/plugins/profile/*/rank0.xplane.pb"))) == 1
