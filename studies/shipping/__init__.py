"""From a choice to a model that answers requests: its lists, its card and the registry."""

from faircf.errors import InputError
from studies.core.domain import Shipping
from studies.core.study import Study


def shipping_of(study: Study) -> Shipping:
    if study.domain.shipping is None:
        raise InputError(
            f"{study.name} is a {study.domain.name} study, and its models cannot be registered or asked "
            "for recommendations. `faircf choose` and `faircf report` take it."
        )
    return study.domain.shipping
