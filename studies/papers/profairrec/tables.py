"""The slides' tables: what each cell holds, as JSON values and as text."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any, NamedTuple

from scipy import stats

from faircf.news.data.split import NewsSplit
from faircf.news.data.summary import knowledge_note
from faircf.news.models.backbones import BACKBONES
from studies.core.records import COMPLETE, Record
from studies.papers.profairrec import plan, published
from studies.papers.profairrec.plan import Row

METHOD_LABELS = {"profairrec": "ProFairRec", "mmr": "MMR", "xquad": "xQuAD", "ofair": "OFAiR"}
METHOD_LABELS |= {"fairrec": "FairRec", "tfrom": "TFROM", "random": "random", "popular": "most popular"}
_ATTACKER = "provider_attacker_auc"
_RECALL = "test_catalogue_recall_at_50"
_AT_10 = ("test_er_at_10", "test_rnd_at_10")
_TABLES = {
    "models": ("Every model", (*published.CLICK_METRICS, _RECALL, *_AT_10)),
    "backbones": ("Backbones with ProFairRec", ("test_click_auc", *published.EXPOSURE_METRICS, _ATTACKER)),
    "ablation": ("Ablation of ProFairRec", ("test_click_auc", *_AT_10, _ATTACKER)),
}
_HEADINGS = {"click_auc": "click AUC", "mrr": "MRR", "ndcg": "nDCG", "er": "ER", "rnd": "rND"}
_HEADINGS |= {_ATTACKER: "provider attacker's AUC", "catalogue_recall": "catalogue recall"}


class Estimate(NamedTuple):
    mean: float
    margin: float | None  # half of the 95 % interval


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    cells: Sequence[Sequence[str]]
    rows: Sequence[Mapping[str, Any]]  # the same and more, as flat JSON values
    notes: Sequence[str] = ()


def estimate(seeds: Sequence[Record], metric: str) -> Estimate | None:
    """The mean over the seeds. Its margin adds the users' bootstrap to Student's interval for the seeds."""
    whole = [record.metrics for record in seeds if record.state == COMPLETE and metric in record.metrics]
    if not whole:
        return None
    values, count, parts = [metrics[metric] for metrics in whole], len(whole), []
    if f"{metric}_se" in whole[0]:
        parts.append(1.96 * fmean(metrics[f"{metric}_se"] for metrics in whole))
    if count > 1:
        parts.append(stats.t.ppf(0.975, count - 1) * stdev(values) / math.sqrt(count))
    return Estimate(fmean(values), math.hypot(*parts) if parts else None)


def label(row: Row) -> str:
    if row.method in ("random", "popular"):
        return METHOD_LABELS[row.method]
    model = BACKBONES[row.backbone].label + (
        "" if row.method == "none" else f" + {METHOD_LABELS[row.method]}"
    )
    return f"{model}, {row.ablation}" if row.ablation else model


def heading(metric: str) -> str:
    name, _, cutoff = metric.removeprefix("test_").partition("_at_")
    return _HEADINGS[name] + (f"@{cutoff}" if cutoff else "")


def performance(part: str, measured: Mapping[Row, Sequence[Record]], split: NewsSplit) -> Table:
    """The published figures are kept in columns of their own, as they are not for this data."""
    title, metrics = _TABLES[part]
    theirs = () if part == "ablation" else ("test_click_auc", "test_er_at_10")
    cells, rows, notes = [], [], []
    for row in plan.rows_of(part):
        seeds, name = measured[row], label(row)
        known = published.figures(row.backbone, row.method) if theirs else {}
        flat: dict[str, Any] = {"model": name, **row._asdict(), **seeds[0].params}
        flat["seeds"] = sum(record.state == COMPLETE for record in seeds)
        for metric in (*published.CLICK_METRICS, _RECALL, *published.EXPOSURE_METRICS, _ATTACKER):
            flat[metric], flat[f"{metric}_margin"] = estimate(seeds, metric) or (None, None)
        rows.append(flat | {f"published_{metric}": value for metric, value in known.items()})
        if BACKBONES[row.backbone].uses_entities and (note := knowledge_note(split)):
            name += " *"
            notes.append(f"* It {note}.")
        ours = [_text(estimate(seeds, metric)) if flat["seeds"] else "failed" for metric in metrics]
        cells.append([name, *ours, *(f"{known[m]:.3f}" if m in known else "" for m in theirs)])
        notes += [f"{label(row)}, seed {record.seed}: {record.error}." for record in seeds if record.error]
    header = ["model", *map(heading, metrics), *(f"published {heading(metric)}" for metric in theirs)]
    return Table(title, header, cells, rows, list(dict.fromkeys(notes)))


def statistics(split: NewsSplit) -> Table:
    behaviour, catalogue = split.behaviour, split.catalogue
    parts = behaviour.train, behaviour.valid, behaviour.test
    clicks = sum(int(part.clicks().sum()) for part in parts)
    ours = {
        "items": len(catalogue),
        "providers": len(catalogue.provider_names),
        "users": len(behaviour.user_ids),
        "impressions": sum(map(len, parts)),
        "clicks": clicks,
        "non_clicks": sum(int(part.shown.lengths.sum()) for part in parts) - clicks,
        "words_in_a_title": round(float((catalogue.content.title > 0).sum(axis=1).mean()), 2),
    }
    theirs = published.STATISTICS | {"words_in_a_title": published.TITLE_WORDS}
    rows = [{"count": name, "measured": value, "published": theirs[name]} for name, value in ours.items()]
    cells = [[name.replace("_", " "), f"{value:,}", f"{theirs[name]:,}"] for name, value in ours.items()]
    return Table("The data", ["", "as used here", "published"], cells, rows)


def markdown(table: Table) -> str:
    lines = [table.header, ["---"] + ["--:"] * (len(table.header) - 1), *table.cells]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join([f"# {table.title}", grid, *table.notes]) + "\n"


def _text(found: Estimate | None) -> str:
    if found is None:
        return ""
    return f"{found.mean:.3f}" + ("" if found.margin is None else f" ± {found.margin:.3f}")
