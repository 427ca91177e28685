import json
import subprocess
import sys

import pandas as pd
import pytest
from support import MM, RATES, curves, rates
from threadpoolctl import threadpool_limits

import halfmax as hm


def test_fit_prints_the_answer_and_writes_a_folder(halfmax, write, tmp_path):
    status, out, err = halfmax("fit", write(RATES, "assay.csv"))
    assert status == 0
    assert all(word in out for word in (MM, "hill", "95% interval", "µM/min", "Passed"))
    assert "assay-result" in err
    written = {path.name for path in (tmp_path / "assay-result").glob("[!.]*")}
    assert written == {"result.json", "posterior.nc", "data.csv", "study.toml", "report.html"}
    assert halfmax("fit", "assay.csv", "-m", MM)[0] == 0
    assert (tmp_path / "assay-result-2").is_dir()


def test_json_is_all_that_is_printed_and_nothing_is_written(halfmax, write, tmp_path):
    status, out, err = halfmax("fit", write(RATES), "-m", MM, "--json")
    result = json.loads(out)
    [model] = result["models"]
    assert (status, err, result["format"], result["verdict"], result["findings"]) == (0, "", 1, None, [])
    assert {"mean", "sd", "median", "lower", "upper", "unit", "determined"} <= set(model["parameters"]["km"])
    assert (model["diagnostics"]["rhat"], model["diagnostics"]["passed"]) == (None, True)
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_a_failed_fit_is_marked_everywhere_and_exits_1(halfmax, write, tmp_path):
    status, out, _ = halfmax("fit", write(RATES), "-m", MM, "--sampler", "nuts", "--draws", 20, "--out", "out")
    stored = json.loads((tmp_path / "out/result.json").read_text())
    fit = hm.load(tmp_path / "out")[MM]
    assert status == 1
    assert (stored["models"][0]["diagnostics"]["passed"], stored["findings"][0]["code"]) == (
        False,
        "failed-diagnostics",
    )
    assert all("FAILED" in text for text in (out, (tmp_path / "out/report.html").read_text("utf-8"), repr(fit)))
    assert fit.trace["posterior"].attrs["passed_diagnostics"] == 0


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("", [], "is empty"),
        ("substrate,speed\n1,2\n", [], "no 'rate' column"),
        ("amount,rate\n1,2\n2,3\n", [], "needs the column 'substrate'"),
        (RATES.replace("28", "twenty"), [], "line 5: 'twenty'"),
        (RATES.replace("\n4,", "\n-4,"), [], "below zero"),
        ("substrate,rate\n0,0\n5,1\n5,1.1\n5,0.9\n", [], "single concentration"),
        ("substrate,rate\n1,0\n2,0\n", [], "nothing to fit"),
        (RATES, ["-m", "covalent"], "is for curves"),
        (RATES, ["-m", "hil"], "Did you mean 'hill'"),
        (RATES, ["-m", "hill", "-m", "Hill"], "given twice"),
        (RATES, ["--prior", "km=Banana(1)"], "no distribution"),
        (RATES, ["-m", "rate = __import__('os').mkdir('made')"], "not arithmetic"),
        (RATES, ["--skip", "1min"], "holds rates"),
        (RATES, ["--errors", "plate"], "holds rates"),
        (RATES, ["--by", "state"], "no column 'state'"),
        (RATES, ["--errors", "gaussian"], "--errors is 'gaussian'"),
        (RATES, ["--draws", "0"], "--draws is '0'"),
        (RATES, ["--out", "data.csv"], "not a folder"),
        (curves().to_csv(index=False), ["--skip", "2h"], "leaves no readings"),
        (curves().to_csv(index=False), ["--skip", "2uM"], "time is in min"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_bad_input_gets_a_message_and_exits_2(halfmax, write, tmp_path, content, flags, message):
    status, out, err = halfmax("fit", write(content), *flags)
    assert (status, out) == (2, "")
    assert message in err
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_by_gives_a_line_for_each_group_and_a_bad_group_stops_no_other(halfmax, write, tmp_path):
    table = pd.concat(
        [rates().head(2).assign(variant="lone"), rates().assign(variant="wt"), rates(1).assign(variant="../K7A")]
    )
    status, out, err = halfmax(
        "fit", write(table.to_csv(index=False)), "-m", MM, "--by", "Variant", "--json", "--out", "out"
    )
    lines = [json.loads(line) for line in out.splitlines()]
    assert (status, [line["group"] for line in lines]) == (2, ["lone", "wt", "../K7A"])
    assert "single concentration" in lines[0]["error"] in err
    # A batch keeps BLAS to one thread, and more would round differently.
    with threadpool_limits(1):
        assert lines[1]["models"] == hm.fit(rates(), MM).to_dict()["models"]
    groups = hm.load(tmp_path / "out")
    assert (groups["../K7A"].to_dict()["models"], list(groups.errors)) == (lines[2]["models"], ["lone"])


def test_a_study_file_holds_every_option_and_flags_override_it(halfmax, write):
    write(RATES, "rates.csv")
    study = write(
        'data = "rates.csv"\nmodels = ["hill"]\nerrors = "constant"\nseed = 3\n[priors]\nh = 2\n', "study.toml"
    )
    from_flags = halfmax(
        "fit", "rates.csv", "-m", "hill", "--errors", "constant", "--seed", 3, "--prior", "h=2", "--json"
    )
    assert halfmax("fit", study, "--json") == from_flags
    assert json.loads(halfmax("fit", study, "--prior", "h=1", "--json")[1])["models"][0]["parameters"]["h"]["mean"] == 1
    assert halfmax("fit", study, "-m", MM, "--json")[0] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('data = "rates.csv"\nmodles = ["hill"]', "Did you mean 'models'"),
        ('data = "rates.csv"\nskip = 10min', "line 2"),
        ('data = "gone.csv"', "gone.csv"),
        ('models = "hill"', "names no data"),
        ('format = 2\ndata = "rates.csv"', "later halfmax"),
    ],
)
def test_bad_study_files(halfmax, write, text, message):
    status, _, err = halfmax("fit", write(text, "study.toml"))
    assert status == 2
    assert message in err


def test_demo_fits_both_studies_and_writes_their_reports(halfmax, tmp_path):
    status, out, _ = halfmax("demo")
    assert status == 0
    assert out.count("Passed: NUTS") == 4
    assert sorted(path.parent.name for path in tmp_path.glob("*/*/report.html")) == ["caspase", "cooperativity"]


def test_models_lists_the_equations(halfmax):
    assert "rate = vmax*substrate/(km + substrate)" in halfmax("models", MM)[1]
    assert halfmax("models", "nothing")[0] == 2


def imported_by(*arguments):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "halfmax", *arguments], capture_output=True, text=True, check=True
    )
    return {line.split("|")[-1].strip().split(".")[0] for line in run.stderr.splitlines()}


def test_help_imports_no_numerical_library():
    assert not imported_by("--help") & {"numpy", "scipy", "pandas", "numba", "sympy", "xarray", "pint", "matplotlib"}


def test_a_cached_fit_imports_only_what_it_needs(write):
    hm.fit(write(RATES))
    assert not imported_by("fit", write(RATES), "--json") & {
        "pandas",
        "sympy",
        "nutpie",
        "pymc",
        "xarray",
        "pint",
        "matplotlib",
        "loky",
        "fastapi",
    }


def test_every_public_name_is_documented():
    assert all(getattr(hm, name).__doc__ for name in hm.__all__)


def test_a_closed_pipe_loses_no_result(write, tmp_path):
    command = [sys.executable, "-m", "halfmax", "fit", write(RATES), "-m", MM, "--out", tmp_path / "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0
    assert hm.load(tmp_path / "out").passed


def test_excluded_rows_are_left_out_counted_and_recorded(halfmax, write, tmp_path):
    status, out, _ = halfmax(
        "fit", write(RATES), "-m", MM, "--exclude", "substrate>2 and rate<50", "--exclude", "S=64", "--out", "out"
    )
    assert (status, "3 rows left out" in out) == (0, True)
    assert hm.fit(tmp_path / "out").data.numbers("substrate").tolist() == [0.5, 1, 2, 16, 32]
    assert "matches no row" in halfmax("fit", "data.csv", "--exclude", "substrate=3")[2]
