"""Groups that are fitted together."""

import json

import numpy as np
import pandas as pd
import pytest
from support import MM, hill, holds, plate, rates

import halfmax as hm


def variants(**constants):
    tables = [rates(seed, 1.5).assign(variant=name) for seed, name in enumerate(constants)]
    for table, (vmax, km) in zip(tables, constants.values(), strict=True):
        table.iloc[:, 1] += hill(table.iloc[:, 0], vmax, km) - hill(table.iloc[:, 0])
    return pd.concat(tables, ignore_index=True)


@pytest.mark.parametrize(
    ("mutant", "best"), [((100, 10), "vmax and km"), ((60, 10), "km"), ((100, 25), "vmax"), ((60, 25), "nothing")]
)
def test_the_true_way_of_sharing_wins(mutant, best):
    fits = hm.fit(variants(wt=(100, 10), mutant=mutant), MM, by="variant", share="auto", draws=500)
    assert fits.best.name == f"{MM} sharing {best}"


def test_each_group_gets_its_line_and_the_folder_opens_whole(halfmax, write, tmp_path):
    data = write(variants(wt=(100, 10), a=(50, 10), b=(20, 10)).to_csv(index=False))
    flags = "-m", MM, "--by", "variant", "--share", "km", "--reference", "wt", "--enzyme", "2nM", "--out", "result"
    status, out, _ = halfmax("fit", data, *flags, "--json")
    lines = {line["group"]: line["models"][0]["parameters"] for line in map(json.loads, out.splitlines())}
    assert (status, list(lines), lines["a"]["km"]) == (0, ["wt", "a", "b"], lines["wt"]["km"])
    assert [each["kcat_fold"]["median"] for each in lines.values()] == pytest.approx([1, 0.5, 0.2], rel=0.06)
    fits = hm.load(tmp_path / "result")
    assert fits.to_dict() == json.loads((tmp_path / "result/result.json").read_text())
    assert fits[MM].trace["posterior"]["vmax_fold"].sel(variant="wt").values == pytest.approx(1)
    assert np.median(fits[MM].predict({"substrate": 10, "variant": "a"})) == pytest.approx(25, rel=0.05)
    assert halfmax("next", "result")[0] == halfmax("time-to", "result", "1uM")[0] == 2


def test_groups_of_curves_may_reuse_their_names():
    table = pd.concat([plate(seed, (3, 10, 30), 15).assign(variant=name) for seed, name in enumerate("ab")])
    fit = hm.fit(table, MM, by="variant", reference="a", draws=500)[MM]
    assert (len(fit.units), holds(fit.parameters["km_fold[b]"], 1)) == (6, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"share": "km"}, "--by"),
        ({"by": "variant", "share": "kn"}, "fitted by no model"),
        ({"by": "variant", "reference": "WT"}, "Did you mean 'wt'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(hm.InputError, match=message):
        hm.fit(variants(wt=(100, 10), a=(50, 10)), **options)


def test_sharing_a_km_that_differs_is_a_misfit_and_hill_does_not_win_by_sharing_nothing():
    fits = hm.fit(variants(wt=(100, 10), mutant=(100, 30)), by="variant", share="km", draws=500)
    assert (list(fits), "misfit" in [finding.code for finding in fits.findings]) == ([MM], True)
