"""The methods that make a base recommender fair, and `fit`, which applies one."""

from faircf.methods.fitting import Fit, fit
from faircf.methods.registry import METHODS, REFERENCES, check_method, hyperparameters, is_guaranteed, settle
from faircf.methods.search_spaces import paper_setting, starting_points
from faircf.training.version import TRAINING_VERSION

__all__ = [
    "METHODS",
    "REFERENCES",
    "TRAINING_VERSION",
    "Fit",
    "check_method",
    "fit",
    "hyperparameters",
    "is_guaranteed",
    "paper_setting",
    "settle",
    "starting_points",
]
