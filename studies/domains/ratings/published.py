"""The FairCF paper's published figures. None of them was measured here."""

from typing import NamedTuple

CITATION = (
    "Shao, Wu, Chen, Zhang and Wang. FairCF: fairness-aware collaborative filtering. "
    "Science China Information Sciences 65(12): 222102, 2022."
)
DATASET_NAMES = {"ml100k": "MovieLens-100K", "ml1m": "MovieLens-1M", "lastfm360k": "Lastfm-360K"}
BASE_NAMES = {"pmf": "PMF", "lrgccf": "LR-GCCF"}
METHOD_NAMES = {
    "nips-non": "NIPS_Non",
    "nips-pop": "NIPS_Pop",
    "icml2019": "ICML_2019",
    "faircf-nic": "FairCF_NIC",
    "faircf": "FairCF",
}
TABLE_NUMBERS = {"ml100k": 3, "ml1m": 4, "lastfm360k": 5}


class Statistics(NamedTuple):
    users: int
    items: int
    ratings: int
    density_percent: float


class Row(NamedTuple):
    """RMSE is on test. The AUC is one MLP's, and Fairness@50 is by the authors' code, not Eq. 14."""

    rmse: float
    auc: float
    fairness_at_50: float
    fairness_at_all: float


class AttributesRow(NamedTuple):
    """The AUC is for gender, and the micro-F1 for age."""

    rmse: float
    auc: float
    micro_f1: float


TABLE_1 = {
    "ml100k": Statistics(943, 1682, 100_000, 6.30),
    "ml1m": Statistics(6040, 3706, 1_000_209, 4.4684),
    "lastfm360k": Statistics(359_347, 292_589, 17_559_443, 0.0167),
}

# Tables 3 to 5: (data set, base) -> method -> figures. "none" is the base alone.
PERFORMANCE = {
    ("ml100k", "pmf"): {
        "none": Row(0.9333, 0.6667, 0.148, 0.0750),
        "nips-non": Row(0.9423, 0.8389, 0.1825, 0.0572),
        "nips-pop": Row(0.9401, 0.9564, 0.3815, 0.1625),
        "icml2019": Row(1.044, 0.5880, 0.138, 0.0575),
        "faircf-nic": Row(1.019, 0.5723, 0.1327, 0.0706),
        "faircf": Row(1.061, 0.5707, 0.1213, 0.0404),
    },
    ("ml100k", "lrgccf"): {
        "none": Row(0.9277, 0.7414, 0.1712, 0.0792),
        "icml2019": Row(0.9969, 0.6669, 0.1156, 0.0516),  # printed as 0.09969
        "faircf-nic": Row(0.9875, 0.6617, 0.1003, 0.0433),
        "faircf": Row(0.9956, 0.6358, 0.0713, 0.0424),
    },
    ("ml1m", "pmf"): {
        "none": Row(0.8657, 0.7457, 0.1612, 0.0678),
        "nips-non": Row(0.8696, 0.7481, 0.6427, 0.0317),
        "nips-pop": Row(0.8693, 0.8994, 0.9034, 0.1524),
        "icml2019": Row(0.9219, 0.5891, 0.1562, 0.0202),
        "faircf-nic": Row(0.8998, 0.5226, 0.1439, 0.0226),
        "faircf": Row(0.9279, 0.5221, 0.1321, 0.0158),
    },
    ("ml1m", "lrgccf"): {
        "none": Row(0.8554, 0.7956, 0.1566, 0.0802),
        "icml2019": Row(0.9150, 0.5786, 0.1392, 0.0206),
        "faircf-nic": Row(0.8992, 0.6064, 0.1297, 0.0357),
        "faircf": Row(0.9012, 0.5719, 0.1169, 0.0084),
    },
    ("lastfm360k", "pmf"): {
        "none": Row(0.6712, 0.6271, 0.1158, 0.1447),
        "nips-non": Row(0.6966, 0.6725, 0.1489, 0.0594),
        "nips-pop": Row(0.6865, 0.6506, 0.1772, 0.1228),
        "icml2019": Row(0.6910, 0.6198, 0.1280, 0.1726),
        "faircf-nic": Row(0.6840, 0.6069, 0.0898, 0.1662),
        "faircf": Row(0.7094, 0.5587, 0.0469, 0.1661),
    },
    ("lastfm360k", "lrgccf"): {
        "none": Row(0.6698, 0.6280, 0.0431, 0.1629),
        "icml2019": Row(0.6915, 0.5567, 0.0243, 0.1396),
        "faircf-nic": Row(0.6879, 0.5880, 0.0306, 0.1362),
        "faircf": Row(0.7072, 0.5284, 0.0112, 0.1301),
    },
}

# On MovieLens-1M: base -> (method, protected attributes) -> figures.
TABLE_6: dict[str, dict[tuple[str, tuple[str, ...]], AttributesRow]] = {
    "pmf": {
        ("none", ()): AttributesRow(0.8657, 0.7457, 0.3956),
        ("icml2019", ("gender",)): AttributesRow(0.9219, 0.5891, 0.3518),
        ("icml2019", ("age",)): AttributesRow(0.9346, 0.5901, 0.3493),
        ("icml2019", ("gender", "age")): AttributesRow(0.9371, 0.5571, 0.3485),
        ("faircf", ("gender",)): AttributesRow(0.9279, 0.5221, 0.3543),
        ("faircf", ("age",)): AttributesRow(0.9246, 0.6013, 0.3501),
        ("faircf", ("gender", "age")): AttributesRow(0.9301, 0.5163, 0.3469),
    },
    "lrgccf": {
        ("none", ()): AttributesRow(0.8554, 0.7956, 0.4031),
        ("icml2019", ("gender",)): AttributesRow(0.9150, 0.5786, 0.3591),
        ("icml2019", ("age",)): AttributesRow(0.9230, 0.6781, 0.3501),
        ("icml2019", ("gender", "age")): AttributesRow(0.9257, 0.5640, 0.3493),
        ("faircf", ("gender",)): AttributesRow(0.9012, 0.5719, 0.3526),
        ("faircf", ("age",)): AttributesRow(0.9035, 0.6351, 0.3493),
        ("faircf", ("gender", "age")): AttributesRow(0.9126, 0.5572, 0.3485),
    },
}


def model_name(method: str, base: str) -> str:
    """What the paper's tables call this row."""
    return BASE_NAMES[base] if method == "none" else METHOD_NAMES[method]
