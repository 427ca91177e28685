"""Batches on a real Dask scheduler and workers, each a process on this machine's loopback address."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest
from batching import FLAGS, PATIENCE, contents, midway, recorded, until, variants


@pytest.fixture
def data(write):
    return write(variants(400).to_csv(index=False))


@pytest.fixture
def cluster(tmp_path):
    """The address, the scheduler and two workers."""
    pytest.importorskip("distributed")
    with ExitStack() as stack:

        def start(*arguments):
            local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
            command = [sys.executable, "-m", "dask", *arguments, *local]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", file)
        until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        own = ("--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        yield address, scheduler, [start("worker", address, *own) for _ in range(2)]


def test_nothing_is_lost_with_a_worker_or_the_scheduler(cluster, data, halfmax, tmp_path):
    address, scheduler, workers = cluster
    with midway(tmp_path, 50, data, *FLAGS, "--scheduler", address, "--out", "cluster") as process:
        workers[0].kill()
        assert (process.communicate(timeout=PATIENCE)[1][:7], process.returncode) == ("Report:", 0)
    with midway(tmp_path, 10, data, *FLAGS, "--scheduler", address, "--out", "resumed") as process:
        scheduler.kill()
        err = process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, "stopped answering" in err, "Traceback" in err) == (2, True, False), err
    assert 10 <= recorded(tmp_path) < 400
    for out in ("resumed", "here"):
        assert halfmax("fit", data, *FLAGS, "--workers", 1, "--out", out)[0] == 0
    assert contents(tmp_path / "cluster") == contents(tmp_path / "resumed") == contents(tmp_path / "here")


def test_no_scheduler(data, halfmax, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("halfmax.workflow.batches.pools._PATIENCE", 0.5)
    # While the port is ours and not listening, nothing else can answer on it.
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        status, _, err = halfmax("fit", data, *FLAGS, "--scheduler", f"tcp://127.0.0.1:{held.getsockname()[1]}")
    assert (status, "No Dask scheduler answers" in err, list(tmp_path.iterdir())) == (2, True, [data])


def test_without_dask(data, halfmax, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, _, err = halfmax("fit", data, *FLAGS, "--scheduler", "unused")
    assert (status, "halfmax[dask]" in err, "install" in err) == (2, True, True)
