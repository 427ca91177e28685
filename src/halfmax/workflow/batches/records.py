"""What came of each series, as lines of JSON in a file, so that memory holds little more than their names."""

import json
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any

type Record = dict[str, Any]

# Beside what `--json` prints, a record holds these.
OWN_KEYS = ("labels", "sketch", "folder")
_IN_MEMORY = 1_000_000


class Records:
    """With a `path`, it goes on from the whole lines that are there. `errors` and `failed` are by series."""

    def __init__(self, path: Path | None = None) -> None:
        self._file: IO[bytes] = path.open("a+b") if path else tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)
        self.places: dict[str, int] = {}
        self.errors: dict[str, str] = {}
        self.failed: set[str] = set()
        self._end = self._file.seek(0)
        for line in self._file:
            try:
                self._note(json.loads(line if line.endswith(b"\n") else ""), len(line))
            except ValueError:
                # The run was killed while it wrote this line.
                break
        self._file.truncate(self._end)

    def __getitem__(self, name: str) -> Record:
        self._file.seek(self.places[name])
        return json.loads(self._file.readline())

    def __iter__(self) -> Iterator[Record]:
        return (self[name] for name in list(self.places))

    def add(self, record: Mapping[str, Any]) -> None:
        line = json.dumps(record).encode() + b"\n"
        self._file.seek(self._end)
        self._file.write(line)
        self._file.flush()
        self._note(record, len(line))

    def copy(self) -> "Records":
        """One that outlasts this file."""
        other = Records()
        for record in self:
            other.add(record)
        return other

    def _note(self, record: Mapping[str, Any], length: int) -> None:
        name = record["group"]
        self.places[name], self._end = self._end, self._end + length
        if "error" in record:
            self.errors[name] = record["error"]
        elif not all(model["diagnostics"]["passed"] for model in record["models"]):
            self.failed.add(name)


def printed(record: Record) -> Record:
    return {key: value for key, value in record.items() if key not in OWN_KEYS}
