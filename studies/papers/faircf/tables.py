"""What the cells of the paper's tables hold."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from faircf.data import Split, describe
from studies.core.published import BASE_NAMES, DATASET_NAMES, TABLES
from studies.papers.faircf.flags import Protocol
from studies.papers.faircf.plan import GENDER, PAPER, Row, table_rows
from studies.papers.measured_rows import Measured
from studies.papers.seed_statistics import spread
from studies.papers.tables import Cells, Line, Table, beside


def dataset_title(dataset: str, caveat: str) -> str:
    return DATASET_NAMES[dataset] + (f" ({caveat})" if caveat else "")


def statistics(splits: Mapping[str, Split]) -> Table:
    """Table 1."""
    lines, notes = [], []
    for dataset, split in splits.items():
        theirs = dict(zip(TABLES["1"]["metrics"], TABLES["1"]["rows"][dataset], strict=True))
        counts = describe(split)
        counts["density_percent"] = 100 * counts["density"]
        ours = {name: {"mean": counts[name], "sd": None} for name in theirs}
        labels = {"data set": dataset_title(dataset, split.caveat)}
        lines.append(_line(labels, {"dataset": dataset, "caveat": split.caveat}, ours, theirs))
        notes += [PAPER.note("sample", dataset=DATASET_NAMES[dataset])] if split.caveat else []
    return PAPER.table("1", lines, notes)


def performance(number: str, rows: Sequence[Row], found: Mapping[Row, Measured], protocol: Protocol) -> Table:
    """One of Tables 3 to 6."""
    dataset, caveat = rows[0].group.dataset, found[rows[0]].study.manifest.caveat
    lines = [_model_line(number, row, found[row]) for row in rows]
    notes = [_how_measured(protocol)]
    notes += [PAPER.note("sample", dataset=DATASET_NAMES[dataset])] if caveat else []
    for row, line in zip(rows, lines, strict=True):
        # Only where gender alone is protected is `paper_auc_se` that of the attack on gender.
        on_gender = found.get(row._replace(group=row.group._replace(attributes=GENDER)))
        remarks = [*_verdict(line, on_gender), *found[row].errors]
        notes += [f"{', '.join(line.labels.values())}: {remark}." for remark in remarks]
    return PAPER.table(number, lines, notes, data=dataset_title(dataset, caveat))


def _model_line(number: str, row: Row, measured: Measured) -> Line:
    study, trial = measured.study, measured.trial
    protected = [] if row.method in ("none", "biases") else list(row.group.attributes)
    labels = {"base": BASE_NAMES[row.group.base], "model": row.label}
    if number == "6":
        labels["protects"] = ", ".join(protected) or "nothing"
    about = {
        "dataset": row.group.dataset,
        "caveat": study.manifest.caveat,
        "base": row.group.base,
        "method": row.method,
        "protected": protected,
        "seeds": measured.seeds,
        "errors": measured.errors,
        "study": study.name,
        "trial": trial.trial,
        "run_id": study.row(trial).get("run_id"),
        "setting": trial.params,
    }
    columns = [name for view in PAPER.views(number) for name in view.columns]
    ours = {name: spread(values) for name in columns if (values := measured.values(name))}
    return _line(labels, about, ours, table_rows(number)[row])


def _line(labels: Cells, about: Cells, ours: Cells, theirs: Cells) -> Line:
    """In JSON a row is nested, and in the CSV file flat."""
    published = None if about["caveat"] else theirs or None
    cells: Cells = {k: "; ".join(map(str, v)) if type(v) is list else v for k, v in about.items()}
    setting = cells.pop("setting", {})
    for metric, found in ours.items():
        cells[metric] = found["mean"]
        if "seeds" in about:
            cells[f"{metric}_sd"] = found["sd"]
    nested = {"labels": labels, **about, "published": published, "measured": ours}
    return Line(labels, cells | beside(published) | setting, failed=not ours, nested=nested)


def _verdict(line: Line, on_gender: Measured | None) -> list[str]:
    """Is a FairCF row more accurate than the published one, and no more leaky beyond the attack's noise?"""
    cells, errors = line.cells, on_gender.values("paper_auc_se") if on_gender else []
    if cells["method"] != "faircf" or "published_test_rmse" not in cells or line.failed or not errors:
        return []
    auc = "paper_auc" if "paper_auc" in cells else "paper_auc_gender"
    limit = cells[f"published_{auc}"] + 2 * fmean(errors)
    accuracy = "below" if cells["test_rmse"] < cells["published_test_rmse"] else "not below"
    leak = "within" if cells[auc] <= limit else "above"
    return [
        f"RMSE is {accuracy} the published; AUC is {leak} {limit:.4f}, the published plus two standard errors"
    ]


def _how_measured(protocol: Protocol) -> str:
    if protocol.recipe == "paper":
        training = "The paper's recipe at Table 2's settings"
    else:
        training = f"The tuned recipe, each setting chosen on validation from {protocol.trials}"
    if protocol.rounds:
        training += f", trained for only {protocol.rounds} rounds"
    seeds = f"Mean ± standard deviation of {protocol.seeds} seeds" if protocol.seeds > 1 else "One seed"
    return f"{training}. {seeds}. RMSE and nDCG are on test, and AUCs are folded."
