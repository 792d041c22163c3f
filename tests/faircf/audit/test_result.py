import pytest

from faircf.audit.result import leaks_more


@pytest.mark.parametrize(
    ("model", "base", "found"),
    [
        ({"auc": 0.90, "auc_lists": 0.70}, {"auc": 0.73, "auc_lists": 0.72}, ["auc"]),
        ({"auc": 0.55, "auc_lists": 0.80}, {"auc": 0.73, "auc_lists": 0.72}, ["auc_lists"]),
        ({"auc": 0.75}, {"auc": 0.73}, []),
        ({"auc": 0.58, "auc_floor": 0.56}, {"auc": 0.51}, []),
        ({"auc": 0.60, "auc_se": 0.04}, {"auc": 0.53, "auc_se": 0.04}, []),
        ({"auc": 0.60, "auc_se": 0.01}, {"auc": 0.53, "auc_se": 0.01}, ["auc"]),
        ({"auc_hidden": 0.9}, {"auc": 0.5}, []),
    ],
)
def test_only_a_rise_past_the_base_the_floor_and_the_noise_counts(model, base, found):
    assert leaks_more(model, base) == found
