"""Groups that are fitted together: the ways in which they may share constants, and each one's part of the result."""

from dataclasses import replace
from itertools import combinations
from typing import Any

from halfmax.analysis.result import Result
from halfmax.data.dataset import REPEATS, Dataset, number_levels
from halfmax.data.selection import column_meant, split_by
from halfmax.errors import InputError, listing, quote, suggestion
from halfmax.models.model import Model
from halfmax.models.sharing import Sharing, by_group
from halfmax.workflow.study import MAX_MODELS, Study

MAX_GROUPS = 24
AUTO = "auto"


def shared_names(study: Study) -> list[str]:
    return [part.strip().lower() for each in study.share for part in each.split(",")]


def ways_of_sharing(study: Study, models: list[Model], data: Dataset) -> list[Model]:
    if study.by is None:
        raise InputError("--share and --reference are about groups. Name their column, as in --by variant.")
    column, levels = column_meant(data, study.by), list(split_by(data, study.by))
    if column in (*REPEATS, "curve") or not 1 < len(levels) <= MAX_GROUPS:
        raise InputError(
            f"{data.source} has {len(levels)} values of {column}. Groups that are fitted together must be from 2 to "
            f"{MAX_GROUPS}, in a column that is not {listing([*REPEATS, 'curve'])}. Choose some, or rename it."
        )
    if study.reference is not None and study.reference not in levels:
        raise InputError(
            f"--reference {quote(study.reference)} is no {column}.{suggestion(study.reference, levels)} "
            f"There are: {listing(levels)}."
        )
    wanted = shared_names(study)
    constants = [[each.name for each in model.parameters if each.role == "constant"] for model in models]
    known = list(dict.fromkeys(name for names in constants for name in names))
    for name in wanted:
        if name not in (AUTO, *map(str.lower, known)):
            raise InputError(
                f"--share {quote(name)} is fitted by no model.{suggestion(name, known)} "
                f"Choose from {listing([AUTO, *known])}."
            )
    ways: list[Model] = []
    for model, names in zip(models, constants, strict=True):
        for name in wanted:
            if name not in (AUTO, *map(str.lower, names)):
                raise InputError(
                    f"{model.name} has no {name} to share, so it would win by sharing less. Fit it separately."
                )
        always = [name for name in names if name.lower() in wanted]
        open_ones = [name for name in names if name not in always] if AUTO in wanted else []
        if 2 ** len(open_ones) + len(ways) > MAX_MODELS:
            raise InputError(
                f"--share auto makes over {MAX_MODELS} hypotheses. Give one model, or also --share some constants."
            )
        for also in (each for count in range(len(open_ones) + 1) for each in combinations(open_ones, count)):
            shared = [name for name in names if name in (*always, *also)]
            name = f"{model.name} sharing {' and '.join(shared) or 'nothing'}" if open_ones else model.name
            ways.append(replace(by_group(model, Sharing(column, shared, study.reference)), name=name))
    return ways


def entries_by_group(result: Result) -> list[dict[str, Any]]:
    """What `--json` prints: the result, or for a joint fit the same for each group, with its own constants."""
    content, column = result.to_dict(), result.best.model.group
    if column is None:
        return [content]
    levels = number_levels(result.data.labels(column))[0]

    def own(parameters: dict[str, Any], level: str) -> dict[str, Any]:
        others = tuple(f"[{other}]" for other in levels if other != level)
        return {name.removesuffix(f"[{level}]"): each for name, each in parameters.items() if not name.endswith(others)}

    return [
        {
            **content,
            "group": level,
            "models": [{**each, "parameters": own(each["parameters"], level)} for each in content["models"]],
        }
        for level in levels
    ]
