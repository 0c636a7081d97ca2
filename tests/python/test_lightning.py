"""The profiler and the callback in a real Trainer on CPU; see lightning_job.py."""

import json
from pathlib import Path

import pytest
from answers import csv_records
from conftest import VENV, with_package
from private_network import private_network
from xprof_tools import Session


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    python = VENV.with_name("lightning") / "bin/python"
    assert python.exists(), "scripts/test installs Lightning, with micromamba"
    folder = tmp_path_factory.mktemp("lightning")
    with private_network() as start:
        job = Path(__file__).with_name("lightning_job.py")
        start(python, job, cwd=folder, env=with_package(GLOO_SOCKET_IFNAME="lo")).finish()
    return folder


@pytest.fixture
def said(folder):
    return json.loads((folder / "said.json").read_text())


def test_calls_are_those_of_lightnings_own_profiler(said):
    calls, expected = said["calls"], said["simple_calls"]
    assert (calls.pop("own_span"), calls.pop("ProfileStep*")) == (10, 10)
    del expected["[LightningModule]Model.configure_callbacks"]  # It comes before the set-up.
    assert expected["run_training_batch"] == 10
    assert calls == expected


def test_each_stage_is_a_session_with_a_step_for_each_batch(folder, said):
    assert [Path(path).parent.name for path in said["paths"]] == ["fit", "validate"]
    assert [len(Session(folder / path).rows("steps")) for path in said["paths"]] == [10, 3]
    (summary,) = folder.glob("ours/**/*fit*summary.txt")
    assert "run_training_batch" in summary.read_text()


def test_a_schedule(folder, said):
    steps = [
        [row["step"] for row in Session(folder / path).rows("steps")]
        for path in said["scheduled_paths"]
    ]
    assert steps == [[2, 3], [6, 7]]


def test_a_failed_stage_is_written_and_a_nested_one_joins_the_outer(folder, said):
    (path,) = said["abandoned_paths"]
    assert Session(folder / path).rows("action_summary")
    # Two batches in the sanity check and after each epoch, and three of the inner Trainer.
    assert said["nested_calls"]["[Strategy]SingleDeviceStrategy.validation_step"] == 9


def test_ranks_are_hosts(folder):
    assert [host[-2:] for host in Session(folder / "ranks/plugins").hosts()] == ["-0", "-1"]


@pytest.mark.parametrize(("run", "free_mb"), [("ours", 6), ("ranks", 7)])
def test_memory_is_logged_each_epoch_as_a_mean(folder, run, free_mb):
    rows = csv_records((folder / run / "lightning_logs/version_0/metrics.csv").read_bytes())
    columns = ("epoch", "avg. free memory (MB)", "avg. peak memory (MB)")
    assert [[float(row[name]) for name in columns] for row in rows] == [
        [0, free_mb, 2.5],
        [1, free_mb, 2.5],
    ]


def test_the_monitor_says_what_it_lacks(said):
    assert "the device cpu reports no memory" in said["no_memory"]
    assert "needs a logger" in said["no_logger"]
