"""Which of an audit's verdicts each output shows."""

from studies.choosing import verdicts


def verdict(metric, word, auc, attribute="gender"):
    about = {"way": metric, "from": metric, "attribute": attribute, "protected": attribute == "gender"}
    return about | {"verdict": word, "auc": auc}


VERDICTS = [
    verdict("auc", "no leak found", 0.5),
    verdict("auc_lists", "slight leak", 0.55),
    verdict("auc_items", "cannot rule out a leak", 0.62),
    verdict("auc_histories", "leak", 0.8),
    verdict("auc", "leak", 0.7, "age"),
]


def test_the_main_verdict_is_on_the_protected_attributes_vectors():
    assert verdicts.on_user_vectors(VERDICTS) == VERDICTS[:1]


def test_the_model_is_not_blamed_for_what_raw_histories_leak():
    assert verdicts.other_leaking_surfaces(VERDICTS) == ["auc_lists"]


def test_all_that_was_not_cleared_is_listed_by_attribute_with_the_worst_first():
    assert [(found.attribute, found.verdict) for found in verdicts.not_cleared(VERDICTS)] == [
        ("gender", "leak"),
        ("gender", "cannot rule out a leak"),
        ("gender", "slight leak"),
        ("age", "leak"),
    ]
