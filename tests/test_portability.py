"""What other systems do differently, as far as it can be brought about on this one."""

import errno
import mimetypes
import os
import subprocess
import sys
from pathlib import Path

import pytest

from halfmax.errors import InputError
from halfmax.system import command_line, with_wildcards_expanded

RATES = "variant,substrate (µM),rate (µM/min)\n" + "".join(
    f"Δ41,{level},{rate}\n" for level, rate in [(1, 8.8), (2, 17.1), (4, 28), (8, 45.2), (16, 60.9), (32, 77)]
)
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": ""}


def run(folder, *arguments, **variables):
    """Any text file that halfmax opens without naming an encoding is an error."""
    strict = ["-X", "warn_default_encoding", "-W", "always::EncodingWarning"]
    command = [sys.executable, *strict, "-m", "halfmax", *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | ASCII_LOCALE | variables, capture_output=True)
    assert done.returncode == 0, done.stderr
    package = os.fsencode(Path(sys.modules["halfmax"].__file__).parent)
    assert [line for line in done.stderr.splitlines() if b"EncodingWarning" in line and package in line] == []
    return done.stdout


def test_a_redirected_table_is_utf_8_in_any_locale(write, tmp_path):
    write(RATES)
    assert "Δ41" in run(tmp_path, "convert", "data.csv").decode()


def test_a_fit_prints_in_a_narrow_encoding_and_writes_utf_8(write, tmp_path):
    write(RATES)
    shown = run(tmp_path, "fit", "data.csv", "--by", "variant", "-m", "michaelis-menten", PYTHONIOENCODING="cp1252")
    assert "µM/min" in shown.decode("cp1252")
    assert b"?41" in shown
    for name in ("data.csv", "summary.csv", "report.html"):
        assert "Δ41" in (tmp_path / "data-result" / name).read_text("utf-8")


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("linux", r"""fit --where 's<=5' 'a b\' 'x^2' 'a"b' 'C:\d.csv'"""),
        ("win32", r"""fit --where "s<=5" "a b\\" "x^2" "a""b" C:\d.csv"""),
    ],
)
def test_commands_are_quoted_for_the_systems_shell(platform, expected, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    assert command_line("fit", "--where", "s<=5", "a b\\", "x^2", 'a"b', r"C:\d.csv") == expected


def test_fit_expands_wildcards_itself(write, halfmax):
    write(RATES, "b.csv"), write(RATES, "a.csv")
    status, out, _ = halfmax("fit", "*.csv", "-m", "michaelis-menten", "--json")
    assert (status, ["a.csv" in line for line in out.splitlines()]) == (0, [True, False])
    status, _, err = halfmax("fit", "*.tsv")
    assert (status, "*.tsv" in err) == (2, True)


def test_brackets_in_a_name_are_no_wildcard(write, tmp_path):
    wanted, _ = write("", "[S] 1.csv"), write("", "S 1.csv")
    assert with_wildcards_expanded([tmp_path / "[S]*.csv"]) == [wanted]


def test_a_file_that_another_program_holds_is_named_as_a_cause(tmp_path, monkeypatch):
    from halfmax.workflow.writing import write_file

    def refuse(*_):
        raise PermissionError(errno.EACCES, "Access is denied")

    with monkeypatch.context() as windows:
        windows.setattr(os, "replace", refuse)
        windows.setattr(sys, "platform", "win32")
        with pytest.raises(InputError, match="Close any program"):
            write_file(tmp_path / "summary.xlsx", b"", lambda _: True)
    assert list(tmp_path.iterdir()) == []


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them():
    from halfmax.web.app import create_app

    mimetypes.add_type("text/plain", ".js")
    create_app(None, None, "token", 1)
    assert mimetypes.guess_type("app.js")[0] == "text/javascript"
