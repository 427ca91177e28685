import gc
import os
from pathlib import Path

import pytest

# Before numpy loads: the test workers already use every core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# With numba, SymPy and PyMC loaded, each full collection walks millions of objects.
gc.set_threshold(200_000)


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which lies beside the checkout and is no part of it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture
def write(tmp_path):
    def write_file(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def halfmax(capsys, monkeypatch, tmp_path):
    """Run the command in this process, in an empty folder. Gives the exit status, stdout and stderr."""
    from halfmax.cli.commands import run_command

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            run_command([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
