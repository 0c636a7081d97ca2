"""What the example of docs/recorder.md records, as our tools and the real XProf read it."""

import json
import re
import socket
import subprocess

import pytest
from conftest import BIN, VENV

ASK_XPROF = """
import json, sys
from xprof.convert.raw_to_tool_data import xspace_to_tool_data as ask
tools = ("trace_viewer", "memory_profile", "overview_page", "framework_op_stats")
print(json.dumps({tool: json.loads(ask(sys.argv[1:], tool, {})[0]) for tool in tools}))
"""


@pytest.fixture
def example(tmp_path):
    """Its capture, and what it printed."""
    program = BIN.parent / "tests/record/recorder_example"
    done = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True, check=True)
    (capture,) = (path for path in tmp_path.rglob("*") if path.is_file())
    return capture, done.stdout


def test_it_lands_in_the_logdir(example, tmp_path):
    place = rf"logs/plugins/profile/\d{{4}}(_\d\d){{5}}/{re.escape(socket.gethostname())}.xplane.pb"
    assert re.fullmatch(place, str(example[0].relative_to(tmp_path)))


def test_the_summary_in_process_is_the_tools(example, convert):
    capture, printed = example
    costs, summary = printed.split("\n", 1)
    assert re.fullmatch(r"reader_cost: [\d.]+ s batch_cost: [\d.]+ s ips: [\d.]+ samples/s", costs)
    assert summary == convert("--tool=action_summary", "--tree", "--format=table", capture).stdout


def test_our_tools(example, answer, report, tools):
    capture = example[0]
    rows = answer("action_summary", "--tree", "--sort_by=action", "--strict", capture)
    assert [(row["parent"], row["action"], row["calls"]) for row in rows] == [
        (None, "ProfileStep*", 4),
        ("ProfileStep*", "forward", 4),
        ("forward", "matmul", 4),
        ("ProfileStep*", "load_batch", 4),
    ]
    steps = answer("steps", capture)
    assert [step["step"] for step in steps] == [2, 3, 4, 5]
    assert all(step["input_ms"] >= 1 and step["duration_ms"] >= 3 for step in steps)
    memory = [tuple(row.values()) for row in answer("memory_stats", capture)]
    assert memory == [(step, 5, 3) for step in range(2, 6)]
    assert report(capture).stdout
    tools("doctor", capture)


def test_the_real_xprof(example):
    command = [VENV / "bin/python", "-c", ASK_XPROF, example[0]]
    answers = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    spans = [event for event in answers["trace_viewer"]["traceEvents"] if event.get("ph") == "X"]
    forward = [span["args"] for span in spans if span["name"] == "forward"]
    assert [args["batch_size"] for args in forward] == ["32"] * 4
    assert len({args["group_id"] for args in forward}) == 4
    pool = answers["memory_profile"]["memoryProfilePerAllocator"]["pool"]
    assert pool["profileSummary"]["peakStats"]["peakBytesInUse"] == "3000000"
    assert pool["profileSummary"]["memoryCapacity"] == "8000000"
