"""Where a batch is to be fitted."""

from dataclasses import dataclass

from halfmax.errors import InputError, quote

MAX_WORKERS = 1024


@dataclass(frozen=True)
class Where:
    """The address of a Dask `scheduler`, or else how many `workers` to start here; by default one for each core."""

    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not (isinstance(self.workers, int) and 0 < self.workers <= MAX_WORKERS):
            raise InputError(f"--workers is {quote(self.workers)}. Give a whole number from 1 to {MAX_WORKERS:,}.")
        if self.workers and self.scheduler:
            raise InputError("A cluster has its own workers. Give --workers or --scheduler, and not both.")
