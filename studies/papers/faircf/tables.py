"""The paper's tables: what each cell holds. How they are printed and saved is in `writing`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from faircf.data import Split, describe
from studies.domains.ratings import published
from studies.domains.ratings.domain import RATINGS
from studies.domains.ratings.published import BASE_NAMES, DATASET_NAMES
from studies.papers.faircf.measured import Measured
from studies.papers.faircf.plan import GENDER, Row


class Column(NamedTuple):
    heading: str
    metric: str
    published: str | None = None  # the field of the paper's row that is the same measure


class View(NamedTuple):
    title: str
    columns: Sequence[Column]


@dataclass(frozen=True)
class Table:
    """`rows` are JSON values: `labels`, `published` by metric or None, and `measured` by metric."""

    number: int
    title: str
    views: Sequence[View]
    rows: Sequence[Mapping[str, Any]]
    notes: Sequence[str]


_AS_PUBLISHED = "Under the paper's attacker and Fairness formula"
_AS_AUDITED = "Under faircf's audit: the worst of its attackers, and Eq. 14"
_RMSE, _NDCG = Column("RMSE", "test_rmse", "rmse"), Column("nDCG@10", "test_ndcg_at_10")
_TABLE_6 = (
    View(
        "Under the paper's attacker",
        (
            _RMSE,
            Column("AUC gender", "paper_auc_gender", "auc"),
            Column("micro-F1 age", "paper_micro_f1_age", "micro_f1"),
        ),
    ),
    View(
        "Under faircf's audit: the worst of its attackers",
        (
            Column("AUC gender", "auc_gender"),
            Column("AUC age", "auc_age"),
            Column("micro-F1 age", "micro_f1_age"),
            Column("majority rate", "majority_rate_age"),
            _NDCG,
        ),
    ),
)
_SAMPLE = "Only a sample of {} was read, so the published figures for the whole set are left out."


def dataset_title(dataset: str, caveat: str) -> str:
    return DATASET_NAMES[dataset] + (f" ({caveat})" if caveat else "")


def model_title(row: Row) -> str:
    return (
        RATINGS.term(row.method).label
        if row.method == "biases"
        else published.model_name(row.method, row.group.base)
    )


def statistics_table(splits: Mapping[str, Split]) -> Table:
    """Table 1."""
    names, rows = published.Statistics._fields, []
    for dataset, split in splits.items():
        about = describe(split)
        about["density_percent"] = 100 * about["density"]
        rows.append(
            {
                "labels": {"data set": dataset_title(dataset, split.caveat)},
                "dataset": dataset,
                "caveat": split.caveat,
                "published": None if split.caveat else published.TABLE_1[dataset]._asdict(),
                "measured": {name: {"mean": about[name], "sd": None} for name in names},
            }
        )
    columns = [Column(name.replace("_percent", " %"), name, name) for name in names]
    notes = [_SAMPLE.format(DATASET_NAMES[dataset]) for dataset, split in splits.items() if split.caveat]
    return Table(1, "Table 1. The data sets", [View("", columns)], rows, notes)


def performance_table(number: int, results: Sequence[Measured]) -> Table:
    """One of Tables 3 to 6."""
    dataset, caveat = results[0].row.group.dataset, results[0].caveat
    views = _TABLE_6 if number == 6 else _views(dataset)
    rows = [_row(number, result, views) for result in results]
    notes = [_SAMPLE.format(DATASET_NAMES[dataset])] if caveat else []
    notes += [note for row in rows if (note := _against_the_paper(row, results))]
    notes += [f"{', '.join(row['labels'].values())}: {error}." for row in rows for error in row["errors"]]
    title = f"Table {number}. {'Gender and age on ' if number == 6 else ''}{dataset_title(dataset, caveat)}"
    return Table(number, title, views, rows, notes)


def _views(dataset: str) -> tuple[View, View]:
    # On Last.fm the paper measured fairness among 10,000 users and 2,500 items.
    part = "sampled_" if dataset == "lastfm360k" else ""
    as_published = (
        _RMSE,
        Column("AUC", "paper_auc", "auc"),
        Column("Fairness@50", f"{part}paper_fairness_at_50", "fairness_at_50"),
        Column("Fairness@all", f"{part}fairness_at_all", "fairness_at_all"),
    )
    as_audited = (Column("AUC", "auc"), Column("Fairness@50", "fairness_at_50"), _NDCG)
    return View(_AS_PUBLISHED, as_published), View(_AS_AUDITED, as_audited)


def _row(number: int, result: Measured, views: Sequence[View]) -> dict[str, Any]:
    (dataset, base, attributes, _), method = result.row.group, result.row.method
    protected = () if method in ("none", "biases") else attributes
    labels = {"base": BASE_NAMES[base], "model": model_title(result.row)}
    if number == 6:
        labels["protects"] = ", ".join(protected) or "nothing"
    theirs = (
        published.TABLE_6[base][method, protected]
        if number == 6
        else published.PERFORMANCE[dataset, base].get(method)
    )
    columns = [column for view in views for column in view.columns]
    comparable = theirs is not None and not result.caveat
    return {
        "labels": labels,
        "dataset": dataset,
        "caveat": result.caveat,
        "base": base,
        "method": method,
        "protected": list(protected),
        "published": {c.metric: getattr(theirs, c.published) for c in columns if c.published}
        if comparable
        else None,
        "measured": {c.metric: found._asdict() for c in columns if (found := result.get(c.metric))},
        "seeds": list(result.seeds),
        "setting": dict(result.setting),
        "errors": list(result.errors),
        "study": result.study,
        "trial": result.trial,
        "run_id": result.run_id,
    }


def _against_the_paper(row: Mapping[str, Any], results: Sequence[Measured]) -> str | None:
    """Is a FairCF row more accurate than the published one, and no more leaky beyond the attack's noise?"""
    if row["method"] != "faircf" or not row["published"] or not row["measured"]:
        return None
    # Only where gender alone is protected is `paper_auc_se` that of the attack on gender.
    errors = (
        result.get("paper_auc_se")
        for result in results
        if (result.row.method, result.row.group.base, result.row.group.attributes)
        == ("faircf", row["base"], GENDER)
    )
    if (error := next(errors, None)) is None:
        return None
    ours, theirs = row["measured"], row["published"]
    auc = "paper_auc" if "paper_auc" in theirs else "paper_auc_gender"
    limit = theirs[auc] + 2 * error.mean
    accuracy = "below" if ours["test_rmse"]["mean"] < theirs["test_rmse"] else "not below"
    leak = "within" if ours[auc]["mean"] <= limit else "above"
    return (
        f"{', '.join(row['labels'].values())}: RMSE is {accuracy} the published; "
        f"AUC is {leak} {limit:.4f}, the published plus two standard errors."
    )
