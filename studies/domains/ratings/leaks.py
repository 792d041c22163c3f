"""The routes by which a rating model gives an attribute away, and what closes each."""

from faircf.metrics.names import for_attribute
from studies.core.domain import Attribute, Route
from studies.core.records import Manifest

ROUTES = {
    "auc": Route("users' vectors"),
    "auc_lists": Route("top-50 lists", method="faircf-lists"),
    "auc_hidden": Route("hidden users' vectors", "Get more labels: training protects labelled users best."),
    "auc_items": Route("item vectors", "Keep them private. FairCF's --gamma weighs against this leak."),
    "auc_rated_items": Route(
        "the items that a user rated", "No method hides these, so keep ratings private."
    ),
}


def attributes(manifest: Manifest) -> list[Attribute]:
    protected = manifest.data.get("protected", [])
    names = dict.fromkeys([*protected, *manifest.data.get("groups", ())])
    return [Attribute(name, for_attribute("auc", name), name in protected) for name in names]
