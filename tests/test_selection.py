"""Choosing rows by their labels."""

import pytest

import halfmax as hm
from halfmax.data.selection import selected
from halfmax.workflow.opening import open_job


def rates(*labels):
    return "ph,substrate,rate\n" + "".join(f"{label},{each},{each}\n" for label in labels for each in (1, 2))


@pytest.mark.parametrize(
    ("test", "kept"), [("pH=8", {"8.0"}), ("pH=7.50", {"7.5"}), ("pH!=8", {"7.5", "6", "6.0"}), ("pH=6", {"6"})]
)
def test_a_label_may_be_given_as_the_same_number(write, test, kept):
    assert set(selected(hm.read(write(rates("8.0", "7.5", "6", "6.0"))), [test], []).labels("ph")) == kept


def test_a_number_that_two_labels_could_be_chooses_neither(write):
    with pytest.raises(hm.InputError, match="matches no row"):
        selected(hm.read(write(rates("6", "6.0"))), ["pH=6.00"], [])


def test_a_group_that_was_set_aside_may_be_given_as_the_same_number(write):
    path = write(rates("7.0", "8.0") + "8.0,3,oops\n")
    assert not open_job(path, {"by": "ph", "exclude": ["pH=8"]}).table.rejected
    with pytest.raises(hm.InputError, match="'oops'"):
        open_job(path, {"by": "ph", "where": ["pH=8"]})
