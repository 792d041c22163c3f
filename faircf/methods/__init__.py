"""What makes a base fair."""

from faircf.methods.fitting import Fit, fit
from faircf.methods.registry import METHODS, REFERENCES, check_method, is_guaranteed, knobs, settle
from faircf.methods.starts import paper_setting, starting_points
from faircf.training.version import TRAINING_VERSION

__all__ = [
    "METHODS",
    "REFERENCES",
    "TRAINING_VERSION",
    "Fit",
    "check_method",
    "fit",
    "is_guaranteed",
    "knobs",
    "paper_setting",
    "settle",
    "starting_points",
]
