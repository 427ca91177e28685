"""What the lines above a block say about it."""

import re
from dataclasses import dataclass, field, replace

from halfmax.data.exports.clock import DURATION, duration, is_time
from halfmax.data.exports.words import Row, at, filled, kind_of, text_of, whole_number
from halfmax.data.headers import column_name, split_header
from halfmax.data.roles import Roles
from halfmax.data.sheets import Sheet

_PLATE = re.compile(r"plate(?: number|:)? ?[:#]? ?(?:plate ?#?)?\d+", re.IGNORECASE)
_NO_TITLE = re.compile(r"(?:end )?kinetic(?: measurement)?|~end|\d{4}-\d\d-\d\d.*", re.IGNORECASE)
_WAVELENGTH = re.compile(r"(?:measurement|emission) wavelength (\d+)", re.IGNORECASE)
_NAME = re.compile(r"(?:name|label:) (.+)", re.IGNORECASE)
_CLAIMED_READS = re.compile(r"\b(\d{1,6}) reads$|^kinetic cycles (\d{1,6})$", re.IGNORECASE)
_CLAIMED_INTERVAL = re.compile(rf"\b[Ii]nterval(?: [Tt]ime)?:? ({DURATION})")
_COUNT = re.compile(
    r"\b(?:(?:kinetic )?(?:cycle|reading|read|iteration)(?: nr\.?| no\.?)? ?[:#]? ?|time (?=\d+ \())(\d{1,6})(?![\d:])",
    re.IGNORECASE,
)
_BRACKETED_TIME = re.compile(rf"\(({DURATION})(?: ?- [^)]*)?\)")
_TIME_LINE = re.compile(r"(time(?: ?[(\[][^)\]]*[)\]])?):? (.+)", re.IGNORECASE)
# An ordinary table may have a title and a remark above it.
_FEWEST_LINES_OF_EXPORT = 3


@dataclass(frozen=True)
class Plate:
    """What holds for all the blocks of one plate. `reads` and `interval` are what the protocol claims."""

    name: str = ""
    wavelengths: tuple[str, ...] = ()
    reads: int | None = None
    interval: float | None = None
    modes: frozenset[str] = frozenset()
    is_softmax: bool = False


@dataclass
class Stamp:
    """The lines that introduce one read of a whole plate, such as `Cycle 2 (0 min 38 s)`."""

    count: int | None = None
    time: str | None = None
    header: str = "Time"
    temperature: str = ""

    @property
    def is_given(self) -> bool:
        return self.count is not None or self.time is not None


@dataclass
class Preamble:
    """Follows a sheet from the top. `recent` and `stamp` hold only what came since the last block."""

    sheet: Sheet
    roles: Roles
    title: str = ""
    plate: Plate = field(default_factory=Plate)
    recent: list[int] = field(default_factory=list)
    stamp: Stamp = field(default_factory=Stamp)
    follows_block: bool = False
    _name: str = ""
    _wavelengths: dict[str, str] = field(default_factory=dict)

    def is_bare(self, own_lines: int = 0) -> bool:
        """Whether too little stands above to show that an instrument wrote the file."""
        if self.follows_block or self.plate.is_softmax:
            return False
        lines = sum(not str(at(self.sheet.rows[row], 0)).startswith("#") for row in self.recent)
        return lines - own_lines < _FEWEST_LINES_OF_EXPORT

    @property
    def label(self) -> str:
        wavelength = self._wavelengths.get(self.title, "")
        return f"{self.title} ({wavelength} nm)" if wavelength not in self.title else self.title

    def clock(self, header: str) -> str:
        """The header of the times, with the unit that the user or the format gives them."""
        for name in self.roles.columns:
            if column_name(name) == "time" and split_header(name)[1]:
                return name
        return "Time (hh:mm:ss)" if self.plate.is_softmax and not split_header(header)[1] else header

    def after_block(self) -> None:
        self.recent, self.stamp = [], Stamp()
        self.follows_block = True

    def see(self, index: int) -> None:
        row = self.sheet.rows[index]
        self.recent.append(index)
        cells = filled(row)
        text = text_of(" ".join(map(text_of, cells[:8])))
        if cells[0] == "Plate:" and ("TimeFormat" in row or "PlateFormat" in row):
            self._see_softmax(row)
        elif _PLATE.fullmatch(text):
            self.plate = replace(self.plate, name=text)
        elif not self._see_stamp(text, cells):
            self._see_protocol(text)
            if len(cells) == 1 and not _NO_TITLE.fullmatch(text):
                self.title = "" if text == "Results" else text.removeprefix("Label: ")
        if modes := re.findall("absorbance|fluorescence|luminescence", text.lower()):
            self.plate = replace(self.plate, modes=self.plate.modes.union(modes))

    def _see_stamp(self, text: str, cells: Row) -> bool:
        if (count := _COUNT.search(text)) and (not count.start() or _BRACKETED_TIME.search(text)):
            time = _BRACKETED_TIME.search(text)
            self.stamp = Stamp(int(count[1]), time[1].strip() if time else None)
            self.title = text[: count.start()].strip(" -:,") or self.title
        elif (line := _TIME_LINE.fullmatch(text)) and is_time(line[2]):
            self.stamp.header, self.stamp.time = line[1], line[2]
        elif len(cells) == 2 and kind_of(cells[0]) == "temperature":
            self.stamp.temperature = text_of(cells[1])
        else:
            return False
        return True

    def _see_protocol(self, text: str) -> None:
        if name := _NAME.fullmatch(text):
            self._name = name[1]
        if wavelength := _WAVELENGTH.match(text):
            self._wavelengths[self._name] = wavelength[1]
        if reads := _CLAIMED_READS.search(text):
            self.plate = replace(self.plate, reads=int(reads[1] or reads[2]))
        if interval := _CLAIMED_INTERVAL.search(text):
            self.plate = replace(self.plate, interval=duration(interval[1].strip()))

    def _see_softmax(self, row: Row) -> None:
        # Fluorescence has one more field than absorbance before this one.
        kind = next((column for column, cell in enumerate(row) if cell in ("Raw", "Reduced")), len(row))
        reads, interval = (whole_number(at(row, kind + offset)) if "Kinetic" in row else None for offset in (2, 4))
        wavelengths = tuple(text_of(at(row, kind + 9)).split())
        self.plate = Plate(text_of(at(row, 1)), wavelengths, reads, interval, is_softmax=True)
        self.title = "Reduced" if "Reduced" in row else ""
