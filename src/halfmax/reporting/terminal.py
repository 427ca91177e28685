"""Results, the catalogue and progress bars for a terminal. Users' text is never read as markup."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from halfmax.analysis.comparison import Ranking
from halfmax.analysis.finding import Finding
from halfmax.analysis.result import Result
from halfmax.analysis.verdicts import predictive_sentence, verdict_sentence
from halfmax.errors import printable
from halfmax.inference.sample import Progress, silent
from halfmax.reporting import phrases
from halfmax.reporting.digits import r_squared_text
from halfmax.reporting.ranking_text import ranking_table, where_sentence

_MOST_CURVES = 24


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def render(result: Result) -> Group:
    parts: list[RenderableType] = [plain(result.title, "bold underline"), plain(phrases.data_sentence(result))]
    parts += [plain(note, "dim") for note in result.notes]
    if len(result) > 1:
        parts += ["", *_ranking(result.ranking, result)]
    for name, fit in result.items():
        heading = plain(name, "bold cyan")
        heading += plain(f"   {phrases.subtitle(fit)}", "not bold default")
        parts += ["", heading, *(plain(f"    {line}", "dim") for line in phrases.scheme_lines(fit))]
        if not fit.diagnostics.passed:
            parts.append(plain("  FAILED its diagnostics: don't use these numbers.", "bold red"))
        rows = [[row.name, row.value, row.interval, row.mean_and_sd, row.unit] for row in phrases.constant_rows(fit)]
        parts.append(_table(["", "median", "95% interval", "mean ± sd", "unit"], rows))
        if len(result.r_squared[name].by_curve) <= _MOST_CURVES:
            headers, curves = phrases.curve_table(fit, result.r_squared[name])
            parts += ["", _table(headers, curves)] if curves else []
        if fit.model.effects:
            errors = f"{phrases.plate_sentence(fit)} {phrases.budget_sentence(result.error_budget[name])}"
            parts.append(Padding(plain(errors, "dim"), (0, 0, 0, 2), expand=False))
        verdict = "Passed" if fit.diagnostics.passed else "FAILED"
        share = r_squared_text(result.r_squared[name].overall)
        summary = f"R² {share}. {verdict}: {phrases.diagnostics_sentence(fit.diagnostics)}."
        parts.append(Padding(plain(summary, "dim" if fit.diagnostics.passed else "red"), (0, 0, 0, 2), expand=False))
    return Group(*parts, *_findings(result.findings))


def _ranking(ranking: Ranking, result: Result | None) -> list[RenderableType]:
    parts: list[RenderableType] = [plain(verdict_sentence(ranking), "bold")]
    if len(ranking.assessments) > 1:
        parts.append(_table(*ranking_table(ranking)))
    if checks := f"{predictive_sentence(ranking)} {where_sentence(result) if result else ''}".strip():
        parts.append(Padding(plain(checks, "dim"), (0, 0, 0, 2), expand=False))
    return parts


def _findings(findings: Sequence[Finding]) -> list[RenderableType]:
    notes = Table.grid(padding=(0, 1))
    for finding in findings:
        notes.add_row(" -", plain(finding.message))
    return ["", plain("Findings", "bold yellow"), notes] if findings else []


def ranking_as_text(ranking: Ranking, result: Result | None, findings: Sequence[Finding]) -> str:
    return _text(Group(*_ranking(ranking, result), *_findings(findings)))


def wrapped(text: str) -> str:
    return _text(plain(text))


def as_text(result: Result) -> str:
    return _text(render(result))


def table_text(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return _text(_table(headers, rows))


def _text(content: RenderableType) -> str:
    buffer = io.StringIO()
    Console(file=buffer, width=100, force_jupyter=False, color_system=None).print(content)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> Padding:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for index, header in enumerate(headers):
        table.add_column(plain(header), justify="left" if index == 0 or header == "unit" else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return Padding(table, (0, 0, 0, 2), expand=False)


@contextmanager
def progress_bar(*, wanted: bool = True) -> Iterator[Progress]:
    """A bar on standard error that vanishes when the work is done, and only where a person is watching."""
    console = Console(stderr=True, force_jupyter=False)
    if not (wanted and console.is_terminal):
        yield silent
        return
    from rich import progress

    columns = progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    with progress.Progress(
        *columns, progress.TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("reading", total=1)
        yield lambda stage, share: bar.update(task, description=plain(stage).plain[-60:], completed=min(share, 0.999))
