"""What each user's history suggests about their group. No guess is stored or served.

A fairness term moves each user along a gradient whose sign is that user's target. If the target is the label,
two users with one history end apart, and the label can be read from the gap, however small. So the target is
a smooth classifier's guess, which is the same for both.
"""

import warnings

import numpy as np
from scipy import sparse
from scipy.special import softmax

from faircf._util.arrays import Floats, Ints
from faircf.data.types import Attribute
from faircf.recommender import Recommender

# A guess leaves behind the part of the leak that it missed. For users without a label nothing shows when
# the leak is gone, so theirs is sharpened: that over-corrects the part that it found, and the two cancel.
SHARPNESS = 2.5
_MOST_TEACHERS = 100_000
_USERS_PER_BLOCK = 50_000
# An item with fewer raters would let the classifier look their labels up.
_FEWEST_RATERS = 5
# Logistic regression's C. A weak penalty misses less of the leak, but remembers more of each user's own
# label. The more users there are for each column of the vectors, the less that shows.
_C_PER_USER_AND_COLUMN, _LOWEST_C, _HIGHEST_C = 0.028, 0.1, 10.0


def guess_groups(seen: sparse.csr_array, model: Recommender, attribute: Attribute) -> Floats:
    """(users, groups) chances, from `seen`, (users, items) of 1 for a training pair, and `model`."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import normalize

    teachers = np.random.default_rng(0).permutation(np.flatnonzero(attribute.labelled))[:_MOST_TEACHERS]
    codes, guesses = attribute.codes[teachers], np.zeros((seen.shape[0], len(attribute.groups)), np.float32)
    if len(present := np.unique(codes)) < 2:
        return guesses + 1 / len(attribute.groups)

    common = np.flatnonzero(seen[teachers].sum(axis=0) >= _FEWEST_RATERS)
    profiles = np.column_stack([model.user_factors, model.user_bias]).astype(np.float32)
    profiles -= profiles.mean(axis=0)
    profiles /= np.sqrt(np.square(profiles).sum(axis=1).mean()) or 1

    def features(users: Ints) -> sparse.csr_array:
        # The absolute values let it see groups that differ in spread.
        dense = np.hstack([profiles[users], np.abs(profiles[users])])
        return sparse.hstack([normalize(seen[users])[:, common], sparse.csr_array(dense)], format="csr")

    c = np.clip(_C_PER_USER_AND_COLUMN * len(teachers) / profiles.shape[1], _LOWEST_C, _HIGHEST_C)
    with warnings.catch_warnings():
        # A guess that is a little too smooth still serves.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        classifier = LogisticRegression(C=c, max_iter=200).fit(features(teachers), codes)
    for users in np.array_split(np.arange(len(guesses)), -(-len(guesses) // _USERS_PER_BLOCK)):
        guesses[np.ix_(users, present)] = classifier.predict_proba(features(users))
    return guesses


def sharpened(guesses: Floats, shares: Floats) -> Floats:
    """The guesses, (users, groups), further from the groups' `shares`, (groups,)."""
    prior = np.log(shares + 1e-6)
    return softmax(prior + SHARPNESS * (np.log(guesses + 1e-6) - prior), axis=1).astype(np.float32)
