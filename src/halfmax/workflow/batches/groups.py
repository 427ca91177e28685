"""The result of a batch."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from halfmax.errors import listing
from halfmax.reporting.batch_text import batch_text, summary_headers, summary_rows
from halfmax.workflow.batches.fitting import fitted_alone
from halfmax.workflow.batches.records import Records
from halfmax.workflow.batches.series import Batch
from halfmax.workflow.opening import Job
from halfmax.workflow.running import Fits

if TYPE_CHECKING:
    import pandas as pd

# Up to this many series are each printed, and each get a result folder with draws and a report.
MOST_IN_FULL = 24


class Groups(Mapping[str, Fits]):
    """The `Fits` of each series by name. `summary()` has a row for each, and `errors` says why some were not fitted.

    A large batch doesn't keep every series' draws. One that is asked for is fitted again, to the same numbers.
    """

    def __init__(self, batch: Batch, records: Records, kept: dict[str, Fits]) -> None:
        self.batch, self.records, self.kept = batch, records, kept
        self._latest: dict[str, Fits] = {}

    def __getitem__(self, name: str) -> Fits:
        if name not in self:
            raise KeyError(
                self.errors.get(name) or f"There is no series {name!r}. There are: {listing(map(repr, self))}."
            )
        if name not in self.kept and name not in self._latest:
            job = self.batch.series[name].job()
            assert isinstance(job, Job)
            self._latest = {name: fitted_alone(job)}
        return self.kept[name] if name in self.kept else self._latest[name]

    def __contains__(self, name: object) -> bool:
        return name in self.records.places and name not in self.errors

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.records.places if name not in self.errors)

    def __len__(self) -> int:
        return len(self.records.places) - len(self.errors)

    def __repr__(self) -> str:
        if not self.is_small:
            return batch_text(self.title, self.records)
        return "\n\n".join([*map(repr, self.values()), *(f"Not fitted: {error}" for error in self.errors.values())])

    def _repr_html_(self) -> str:
        from halfmax.reporting.overview import overview_fragment

        return overview_fragment(self.title, self.records)

    @property
    def errors(self) -> dict[str, str]:
        return self.records.errors

    @property
    def title(self) -> str:
        return self.batch.title

    @property
    def passed(self) -> bool:
        return not self.records.failed

    @property
    def is_small(self) -> bool:
        return len(self.records.places) <= MOST_IN_FULL

    def summary(self) -> "pd.DataFrame":
        """A row for each series and model, with the constants, their intervals and the sampler, or with the error."""
        import pandas as pd

        table = pd.DataFrame(summary_rows(self.records), columns=summary_headers(self.records))
        return table.astype({"probability": float})
