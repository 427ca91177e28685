"""What differs between operating systems."""

import glob
import io
import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path


def command_line(*words: object) -> str:
    """A command for the user to paste into this system's shell."""
    return " ".join(map(_windows_word if sys.platform == "win32" else shlex.quote, map(str, words)))


def _windows_word(word: str) -> str:
    """cmd takes single quotes for text, and `subprocess.list2cmdline` leaves its <, ^ and & unquoted."""
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'


def with_wildcards_expanded(paths: Iterable[Path]) -> list[Path]:
    """Windows' shells leave that to the program. What exists, or matches nothing, stays as it is."""

    def matches(path: Path) -> list[Path]:
        found = [] if os.path.lexists(path) else glob.glob(str(path).replace("[", "[[]"))  # noqa: PTH207
        return sorted(map(Path, found)) or [path]

    return [each for path in paths for each in matches(path)]


def is_folder(path: Path) -> bool:
    """pathlib raises where a name is too long or a folder is closed to us. Reading the path then says so in words."""
    return os.path.isdir(path)  # noqa: PTH112


def holds(folder: Path, name: str) -> bool:
    """Whether the file is there, as far as can be seen."""
    return os.path.isfile(folder / name)  # noqa: PTH113


def try_writing_in(folder: Path) -> None:
    """Raises OSError. On Windows `tempfile` takes a refusal for a name in use, and tries two billion more."""
    probe = folder / f".halfmax-probe-{os.urandom(8).hex()}"
    probe.touch(exist_ok=False)
    probe.unlink()


def prepare_output() -> None:
    """Files and pipes get UTF-8, unless the user has named an encoding. A terminal gets ? for what it can't show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            keeps_its_own = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=stream.encoding if keeps_its_own else "utf-8", errors="replace")
