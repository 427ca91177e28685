"""A campaign's rounds, its folder, and what kills and rival writers leave of it."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import MM, hill, holds, plate, rates

import halfmax as hm
from halfmax.workflow.workspace.rounds import aim_of
from halfmax.workflow.workspace.studies import StudyFolder

RATE = "rate (uM/min)"
QUICK = {"draws": 500, "wells": 1, "errors": "constant"}
# Dies, with no cleaning up, just before the nth change to the campaign's files.
KILLED = """
import os, sys
import halfmax as hm
folder, data, left = sys.argv[1], sys.argv[2], int(sys.argv[3])
def watch(event, arguments):
    global left
    writes = event in ("os.rename", "os.mkdir", "os.rmdir") or (event == "open" and "w" in str(arguments[1]))
    if writes and folder in str(arguments[0]):
        left -= 1
        if left < 0:
            os._exit(9)
campaign = hm.Campaign(folder)
sys.addaudithook(watch)
campaign.add(data)
"""


def first_round(h=1.0, noise=4):
    table = rates(5, noise=0, repeats=1)
    return table.assign(**{RATE: hill(table.iloc[:, 0], h=h) + np.random.default_rng(5).normal(0, noise, 8)})


@pytest.mark.parametrize(("h", "best"), [(1, MM), (1.5, "hill")])
def test_run_closes_the_loop_despite_each_rounds_own_activity(tmp_path, h, best):
    rng = np.random.default_rng(0)

    def measure(wells):
        assert wells[RATE].isna().all()
        return rng.lognormal(0, 0.2) * hill(wells["substrate (uM)"], h=h) + rng.normal(0, 3, len(wells))

    campaign = hm.Campaign.start(tmp_path / "c", first_round(h, noise=8), draws=500)
    status = campaign.run(measure)
    assert (status.stop, status.latest["verdict"]["best"]) == (True, best)
    assert status.latest["round"] > 1
    assert hm.Campaign(tmp_path / "c").status().to_dict() == status.to_dict()
    fit = campaign.fits()[best]
    assert (fit.repeats, holds(fit.parameters["vmax"], 100)) == (status.latest["round"], True)


def test_the_commands(halfmax, write, tmp_path):
    status, out, _ = halfmax("campaign", "start", "c", write(first_round().to_csv(index=False)), "--wells", 4, "--json")
    started = json.loads(out)
    wells = pd.read_csv(started["wells_file"])
    assert (status, len(wells), started["stop"]) == (0, 4, False)
    wells.assign(**{RATE: hill(wells.iloc[:, 0]) + np.array([1, -2, 2, -1])}).to_csv(started["wells_file"], index=False)
    assert halfmax("campaign", "add", "c", started["wells_file"])[0] == 0
    law = "rate = vmax*substrate/(km + substrate*(1 + substrate/ki))"
    assert halfmax("campaign", "add-model", "c", law, "--name", "<b>hump")[0] == 0
    latest = json.loads(halfmax("campaign", "status", "c", "--json")[1])
    assert [(step["round"], len(step["probabilities"])) for step in latest["steps"]] == [(1, 2), (2, 2), (2, 3)]
    priors = [model["priors"] for model in latest["models"]]
    assert priors[0] == started["models"][0]["priors"]
    assert priors[2]["km"] == priors[0]["km"]
    assert halfmax("campaign", "report", "c")[0] == 0
    page = (tmp_path / "c/report.html").read_text()
    assert ("&lt;b&gt;hump" in page, "<b>hump" in page) == (True, False)
    assert halfmax("campaign", "start", "c", "data.csv")[0] == halfmax("campaign", "status", "elsewhere")[0] == 2


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    return hm.Campaign.start(tmp_path_factory.mktemp("campaign") / "c", first_round(), **QUICK).folder


@pytest.fixture
def campaign(started, tmp_path):
    return hm.Campaign(shutil.copytree(started, tmp_path / "c"))


def test_the_same_readings_are_refused_however_they_come(campaign):
    again = first_round()
    in_other_units = again.rename(columns={"substrate (uM)": "S (mM)"}).assign(**{"S (mM)": again.iloc[:, 0] / 1000})
    for table in (again, again[::-1], in_other_units, pd.concat([again, rates(9)[:2]])):
        with pytest.raises(hm.InputError, match="round 1"):
            campaign.add(table)
    assert campaign.add(rates(9)[:1]).latest["measured_wells"] == 9


@pytest.mark.parametrize(
    "change",
    [
        lambda campaign: campaign.add(plate()),
        lambda campaign: campaign.add(rates().rename(columns={RATE: "rate (nmol/min)"})),
        lambda campaign: campaign.add(rates(), goal="nothing"),
        lambda campaign: campaign.add_model("hill"),
        lambda campaign: campaign.add_model("rate = v*inhibitor"),
    ],
)
def test_a_bad_change_leaves_the_campaign_as_it_was(campaign, change):
    before = campaign.status().to_dict()
    with pytest.raises(hm.InputError):
        change(campaign)
    assert campaign.status().to_dict() == before


def test_a_budget_is_spent_round_by_round(tmp_path):
    campaign = hm.Campaign.start(tmp_path / "c", first_round(), MM, goal="km", cost=10, budget=25, **QUICK)
    status = campaign.run(lambda wells: hill(wells.iloc[:, 0]))
    assert (status.latest["round"], status.stop, "budget" in status.latest["reason"]) == (3, True, True)


def test_a_campaign_can_start_before_any_data(tmp_path):
    campaign = hm.Campaign.start(tmp_path / "c", first_round().assign(**{RATE: np.nan}), signal=100, draws=500)
    assert (campaign.status().latest["round"], len(campaign.status().wells)) == (0, 8)
    rng = np.random.default_rng(0)
    status = campaign.run(lambda wells: hill(wells.iloc[:, 0], h=2) + rng.normal(0, 1, len(wells)))
    assert (status.stop, status.latest["verdict"]["best"]) == (True, "hill")


def test_rounds_of_curves_may_reuse_their_names(tmp_path):
    options = {"goal": "km", "wells": 2, "candidates": "substrate=3,30", "draws": 500}
    campaign = hm.Campaign.start(tmp_path / "c", plate(0, (3, 10, 30), 15), MM, **options)
    status = campaign.add(plate(1, (3, 10, 30), 15))
    assert (status.latest["measured_wells"], len(pd.read_csv(status.to_dict()["wells_file"]))) == (6, 30)


def test_a_kill_before_any_write_loses_and_corrupts_nothing(started, campaign, write, tmp_path):
    data = write(rates(9, repeats=1).to_csv(index=False))
    whole, outcomes = campaign.add(data).latest, set()
    for writes in range(100):
        folder = shutil.copytree(started, tmp_path / f"killed-{writes}")
        if subprocess.run([sys.executable, "-c", KILLED, folder, data, str(writes)]).returncode == 0:
            break
        survivor = hm.Campaign(folder)
        outcomes.add(rounds := survivor.status().latest["round"])
        assert (survivor.add(data) if rounds == 1 else survivor.status()).latest == whole
    assert (outcomes, writes > 10) == ({1, 2}, True)


def test_two_writers_at_once_both_count_and_a_double_counts_once(campaign, write):
    files = [write(rates(seed, repeats=1).to_csv(index=False), f"{seed}.csv") for seed in (7, 8)]
    command = [sys.executable, "-m", "halfmax", "campaign", "add", campaign.folder]
    writers = [subprocess.Popen([*command, file], stdout=subprocess.DEVNULL) for file in (*files, files[0])]
    assert sorted(writer.wait() for writer in writers) == [0, 0, 2]
    assert [step["measured_wells"] for step in campaign.status().to_dict()["steps"]] == [8, 16, 24]


def test_a_choice_of_rows_never_drops_later_rounds(tmp_path):
    def two_variants(seed):
        return pd.concat([rates(seed, 6, 1).assign(variant="wt"), rates(seed + 1, 6, 1).assign(variant="K7A")])

    options = {"where": "variant=wt", "exclude": "substrate=10", "enzyme": "2nM", "goal": "kcat", **QUICK}
    campaign = hm.Campaign.start(tmp_path / "c", two_variants(0), MM, **options)
    assert list(pd.read_csv(campaign.status().wells_file)["variant"]) == ["wt"]
    campaign.run(lambda wells: hill(wells.iloc[:, 0]), rounds=1)
    campaign.add(two_variants(2))
    campaign.add(rates(4, repeats=1), exclude="substrate>20", candidates="enzyme=1,4nM")
    status = campaign.run(lambda wells: hill(wells.iloc[:, 0]) * wells["enzyme (nM)"] / 2, rounds=1)
    assert [step["measured_wells"] for step in status.to_dict()["steps"]] == [7, 8, 16, 22, 23]
    assert holds(campaign.fits()[MM].parameters["kcat"], 100 / 0.002)


def test_a_plans_priors_keep_their_units(tmp_path):
    campaign = hm.Campaign.start(tmp_path / "c", first_round().assign(**{RATE: np.nan}), MM, signal=100, **QUICK)
    status = campaign.add(
        pd.DataFrame({"substrate (nM)": 1000 * rates().iloc[:, 0], "rate (nM/min)": 1000 * rates()[RATE]})
    )
    vmax = status.latest["models"][0]["parameters"]["vmax"]
    assert (vmax["unit"], vmax["median"]) == ("uM/min", pytest.approx(100, rel=0.05))


def test_a_wrong_round_is_named_and_can_be_replaced(campaign):
    before, table = campaign.status().latest, rates(9, repeats=1)
    wrong = campaign.add(pd.DataFrame({"substrate": table.iloc[:, 0], "rate": table[RATE] / 10}))
    assert {"unequal-repeats", "round-assumed"} <= {finding["code"] for finding in wrong.latest["findings"]}
    assert campaign.drop(round=2).latest["probabilities"] == before["probabilities"]
    campaign.add(table)
    with pytest.raises(hm.InputError, match="drop --round 3"):
        campaign.add(table.assign(**{RATE: table[RATE].mask(table.index == 0, 91)}))
    assert [model["name"] for model in campaign.drop(model="hill").latest["models"]] == [MM]


@pytest.mark.parametrize("typed", [{}, {"cost": "60", "budget": "100"}, {"goal": "km"}])
def test_the_app_asks_for_wells_with_what_is_left_of_the_budget(tmp_path, typed):
    study = StudyFolder(tmp_path)
    campaign = hm.Campaign.start(tmp_path, first_round(), MM, cost=60, budget=100, **QUICK)
    with study.editing() as draft:
        draft.fields = typed
    for seed, left in ((1, 40), (2, -20)):
        campaign.add(rates(seed))
        assert aim_of(study).budget == left
