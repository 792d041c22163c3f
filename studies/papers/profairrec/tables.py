"""What the cells of the slides' tables hold."""

from collections.abc import Mapping

from faircf.news.data.split import NewsSplit
from faircf.news.data.summary import counts, knowledge_note
from faircf.news.models.backbones import BACKBONES
from studies.papers.measured_rows import Measured
from studies.papers.profairrec.flags import PAPER
from studies.papers.profairrec.plan import ROWS, Row
from studies.papers.seed_statistics import estimate
from studies.papers.tables import Line, Table, beside

_ACCURACY = ("test_click_auc", "test_mrr", "test_ndcg_at_10", "test_catalogue_recall_at_50")
_EXPOSURE = tuple(f"test_{name}_at_{k}" for name in ("er", "rnd") for k in (10, 30, 50))


def performance(part: str, found: Mapping[Row, Measured], split: NewsSplit, data: str) -> Table:
    published, lines, notes = PAPER["published"]["models"], [], []
    for row in ROWS[part]:
        measured, label = found[row], row.label
        cells = {"model": label, **row._asdict(), **measured.records[0].params, "seeds": len(measured.seeds)}
        for metric in (*_ACCURACY, *_EXPOSURE, "provider_attacker_auc"):
            values, errors = measured.values(metric), measured.values(f"{metric}_se")
            cells[metric], cells[f"{metric}_margin"] = estimate(values, errors)
        theirs = [] if part == "ablation" else published["rows"].get(f"{row.backbone} {row.method}", [])
        cells |= beside(dict(zip(published["metrics"], theirs, strict=False)))
        if BACKBONES[row.backbone].uses_entities and (note := knowledge_note(split)):
            label += " *"
            notes.append(f"* It {note}.")
        notes += [f"{row.label}: {error}." for error in measured.errors]
        lines.append(Line({"model": label}, cells, failed=not measured.seeds))
    return PAPER.table(part, lines, list(dict.fromkeys(notes)), data=data)


def statistics(split: NewsSplit, data: str) -> Table:
    ours, lines = counts(split), []
    for name, theirs in PAPER["published"]["data"].items():
        cells = {"count": name, "measured": ours[name], "published": theirs}
        lines.append(Line({"": name.replace("_", " ")}, cells))
    return PAPER.table("data", lines, data=data)
