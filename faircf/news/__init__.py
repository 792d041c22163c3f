"""Fairness to providers: news recommenders, ProFairRec, re-rankers and their audit."""

from typing import TYPE_CHECKING

from faircf._util.startup import lazy_names

if TYPE_CHECKING:
    from faircf.news.audit.evaluation import evaluate
    from faircf.news.data.loading import NewsDataOptions, load_news
    from faircf.news.profairrec import ProFairRec
    from faircf.news.sizes import Sizes
    from faircf.news.training import fit

# Imported on first use, since most of them load torch.
_HOMES = {
    "NewsDataOptions": "faircf.news.data.loading",
    "ProFairRec": "faircf.news.profairrec",
    "Sizes": "faircf.news.sizes",
    "evaluate": "faircf.news.audit.evaluation",
    "fit": "faircf.news.training",
    "load_news": "faircf.news.data.loading",
}

__all__ = ["NewsDataOptions", "ProFairRec", "Sizes", "evaluate", "fit", "load_news"]


__getattr__ = lazy_names(__name__, _HOMES)
