"""Which of an audit's verdicts each output shows."""

import pytest

from faircf.metrics.surfaces import SURFACES
from studies.choosing import verdicts
from studies.choosing.headlines import advice, headlines


def verdict(metric, word, auc, attribute="gender"):
    about = {"way": metric, "from": metric, "attribute": attribute, "protected": attribute == "gender"}
    return about | {"verdict": word, "auc": auc, "text": f"{word} in {metric}. Why."}


VERDICTS = [
    verdict("auc", "no leak found", 0.5),
    verdict("auc_lists", "slight leak", 0.55),
    verdict("auc_items", "cannot rule out a leak", 0.62),
    verdict("auc_histories", "leak", 0.8),
    verdict("auc", "leak", 0.7, "age"),
]


@pytest.mark.parametrize("word", ["leak", "slight leak", "cannot rule out a leak"])
@pytest.mark.parametrize("surface", [one.name for one in SURFACES.values() if one.label and one.of_model][1:])
def test_no_headline_clears_a_model_while_one_of_its_outputs_is_not_cleared(surface, word):
    (headline,) = headlines([VERDICTS[0], verdict(surface, word, 0.68)])
    assert headline.verdict == f"{word} in {surface}."
    assert headline.reasons == "Why. The attackers found nothing in: auc."


def test_a_headline_names_every_surface_but_does_not_blame_the_model_for_raw_histories():
    (headline,) = headlines(VERDICTS)
    assert headline.verdict == "slight leak in auc_lists."
    assert headline.reasons == "Why. Not cleared: auc_items (0.620). The attackers found nothing in: auc."
    assert headlines([VERDICTS[0], VERDICTS[3]])[0].verdict == "no leak found in auc."


def test_advice_fits_the_leak_and_the_method():
    def said(*surfaces, method=""):
        return " ".join(advice([verdict(name, "leak", 0.7) for name in surfaces], method))

    assert said("auc_histories") == ""
    assert "--method faircf-lists" in said("auc", "auc_lists")
    assert "--method" not in said("auc_lists")  # a recommender that has no vectors
    assert "faircf repair --lists" in said("auc_lists")
    assert "--method leace-lists" in said("auc_lists", method="leace")
    assert "re-ranked already" in said("auc_lists", method="faircf-lists")
    assert "--beta" in said("auc", method="faircf")
    assert "--beta" not in said("auc", method="leace") + said("auc_lists", method="faircf")
    assert "gamma" not in said("auc_items", method="faircf")
    assert "more labels" in said("auc_hidden")
    assert "more labels" not in said("auc", "auc_hidden")


def test_all_that_was_not_cleared_is_listed_by_attribute_with_the_worst_first():
    assert [(found.attribute, found.verdict) for found in verdicts.not_cleared(VERDICTS)] == [
        ("gender", "leak"),
        ("gender", "cannot rule out a leak"),
        ("gender", "slight leak"),
        ("age", "leak"),
    ]
