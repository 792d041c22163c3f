"""FairCF (Shao et al. 2022), and the two variants of it that the paper compares."""

from dataclasses import dataclass, replace
from typing import ClassVar

from faircf.hyperparameters.declaration import fixed, knob
from faircf.methods.adversarial import item_adversary, user_adversary
from faircf.methods.interface import Context, Method
from faircf.training.fine_tuning import Filtered
from faircf.training.penalty import Penalty, combined


@dataclass(frozen=True)
class FairCFNoItemClassifier(Method):
    """FairCF with only the discriminator on users, which is Eq. 8 with γ = 0."""

    filtered: ClassVar[Filtered] = "both"

    beta: float = knob(2.0, 0.01, 40.0)
    d1_steps: int = knob(10, 2, 20)
    unlabelled: float = fixed(2.0)  # 0 leaves out users without a label; under own_labels, it weighs them
    own_labels: int = fixed(0)  # 1 is Eq. 5 and 11 as published, which can write the labels into the vectors

    def penalty(self, context: Context) -> Penalty:
        return self._terms(replace(context, own_labels=True) if self.own_labels else context)

    def _terms(self, context: Context) -> Penalty:
        return user_adversary(context, self.beta, self.d1_steps, self.unlabelled)


@dataclass(frozen=True)
class ICML2019(FairCFNoItemClassifier):
    """Bose and Hamilton 2019: Eq. 2 and 6, where only the users are filtered."""

    filtered = "users"


@dataclass(frozen=True)
class FairCF(FairCFNoItemClassifier):
    """A shared filter, trained against one discriminator on users and one on items (Eq. 8)."""

    gamma: float = knob(1.0, 0.05, 80.0, switchable=True)
    d2_steps: int = knob(3, 1, 20)
    weigh_by_rating: int = fixed(0)  # 1 weighs Eq. 11's raters by their ratings

    def _terms(self, context: Context) -> Penalty:
        users = super()._terms(context)
        if not self.gamma or context.repairing:
            return users
        return combined(
            users,
            item_adversary(context, self.gamma, self.d2_steps, self.unlabelled, bool(self.weigh_by_rating)),
        )
