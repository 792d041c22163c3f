"""The report's words and tables, and the page that holds them."""

import shlex
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined
from plotly.offline import get_plotlyjs

from faircf.errors import InputError
from studies.choosing import account, words
from studies.choosing.choice import Choice, NoChoiceError, chosen, is_recorded
from studies.choosing.origin import Origin
from studies.choosing.request import NDCG, Request, accuracy_and_leak, is_news, logged_metrics
from studies.core.records import COMPLETE, method_label
from studies.core.settings_file import SETTINGS
from studies.core.study import Study
from studies.domains.ratings import published
from studies.report.explorer import explorer

_LEVELLED_OFF = 0.01
_FEWEST_TO_JUDGE = 12
_NO_BREAK = "\N{NO-BREAK SPACE}"
_KNOBS = {
    "beta": "β weighs fairness on the users' side",
    "gamma": "γ weighs it on the items' side",
    "d1_steps": "d1_steps counts the steps of the users' adversary in each round",
    "d2_steps": "d2_steps counts those of the items' adversary",
    "lambda_a": "lambda_a weighs the adversary that guesses an item's provider",
    "lambda_u": "lambda_u keeps a user's fair and biased vectors apart",
    "lambda_n": "lambda_n keeps an item's fair and biased vectors apart",
}


def render(study: Study) -> str:
    if not any(record.state == COMPLETE for record in study.records):
        raise InputError(f"{study.name} has no finished trial to report.")
    choice: Choice | None
    try:
        choice, no_choice = chosen(study), ""
    except NoChoiceError as error:
        choice, no_choice = None, str(error)
    data = explorer(study, choice.request if choice else Request())
    origin = Origin.read(study, choice.trial) if choice else None
    settings = study.folder / SETTINGS
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    # The knee sums over the objectives in their order.
    environment.policies["json.dumps_kwargs"] = {}
    return environment.from_string(_asset("report.html")).render(
        study=study,
        manifest=study.manifest,
        words=words,
        account=account,
        method_label=method_label,
        choice=choice,
        no_choice=no_choice,
        is_recorded=is_recorded(study),
        origin=origin.sentences(choice.point.record.metrics) if choice and origin else [],
        scene=_scene(study),
        headline=_headline(choice) if choice else "",
        columns=[
            name
            for name in dict.fromkeys([*study.manifest.objectives, NDCG])
            if name in logged_metrics(study)
        ],
        front=sorted(
            (r for r in study.searched if r.trial in study.on_front), key=lambda r: study.costs([r])[0, 0]
        ),
        knobs="; ".join(_KNOBS[knob] for knob in data["knobs"] if knob in _KNOBS),
        more_trials=more_trials([volume for _, volume in data["growth"]]),
        audit=_audit(choice) if choice else None,
        paper=_paper(study),
        settings=settings.read_text("utf-8") if settings.is_file() else "",
        repeat=shlex.join(["faircf", study.manifest.kind, "--settings", f"results/{study.name}/{SETTINGS}"]),
        versions=sorted({record.code_version for record in study.records} - {""}),
        data=data,
        style=_asset("report.css"),
        scripts=[get_plotlyjs(), _asset("choose.js"), _asset("report.js")],
    )


def more_trials(volumes: list[float]) -> str:
    """Whether the hypervolume, after each trial, was still growing at the end."""
    if len(volumes) < _FEWEST_TO_JUDGE:
        return f"With only {len(volumes)} trials it is too early to tell. Run more."
    if not volumes[-1]:
        return "No trial has yet come within the references' range. Run more, or change the ranges searched."
    last = len(volumes) // 3
    gain = 1 - volumes[-last - 1] / volumes[-1]
    told = f"The last {last} trials added {100 * gain:.1f} % of the hypervolume."
    return f"Probably not. {told}" if gain < _LEVELLED_OFF else f"They may well. {told}"


def _scene(study: Study) -> str:
    manifest, data = study.manifest, study.manifest.data
    failed = sum(record.state != COMPLETE for record in study.searched)
    count = len(study.searched)
    said = f"This study tried {count} setting{'s' * (count != 1)} of {words.listed(manifest.methods)}"
    said += f" on {manifest.dataset}" if manifest.dataset else ""
    if all(isinstance(data.get(name), int) for name in ("users", "items", "ratings")):
        kind = "clicks" if data.get("feedback") == "implicit" else "ratings"
        said += f" ({data['users']:,} users, {data['items']:,} items, {data['ratings']:,} {kind})"
    elif all(isinstance(data.get(name), int) for name in ("users", "items", "providers")):
        said += (
            f" ({data['users']:,} users, and {data['items']:,} items from {data['providers']:,} providers)"
        )
    if is_news(study):
        said += ", so as to give small providers their share of the recommendations"
    if "auc" in logged_metrics(study) and data.get("protected"):
        said += f", so as not to give away users' {words.listed(data['protected'])}"
    return f"{said}." + (f" {failed} of them failed." if failed else "")


def _headline(choice: Choice) -> str:
    accuracy, leak = accuracy_and_leak(choice.study)
    found = {line.metric: line for line in account.lines(choice) if line.base is not None}
    if leak not in found:
        return ""
    moved = f"{words.label(leak)} goes from {found[leak].base:.3f} to {found[leak].chosen:.3f}"
    if leak == "auc":
        moved = f"the best {moved}, where 0.5 is a coin toss and 1 is certainty"
    elif leak.startswith("rnd_"):
        moved += ", where 0 means that small providers get their full share"
    costs = [
        f"{words.label(name)} is {found[name].change.lstrip('+-').replace(' ', _NO_BREAK)} "
        + ("better" if found[name].better else "worse")
        + " (within noise)" * found[name].within_noise
        for name in dict.fromkeys([accuracy, NDCG])
        if name in found and name != leak
    ]
    return f"Against the unfair model, {moved}." + (f" Its {words.listed(costs)}." if costs else "")


def _audit(choice: Choice) -> dict[str, Any]:
    study = choice.study
    details = account.full_audit(study, choice.trial)
    controls = [
        account.full_audit(study, r.trial)
        for r in study.references
        if r.method == study.manifest.references[0]
    ]
    unfair = {(v["way"], v["attribute"]): v["auc"] for each in controls for v in each.get("verdicts", [])}
    return {
        "verdicts": [
            v | {"base": unfair.get((v["way"], v["attribute"]))} for v in details.get("verdicts", [])
        ],
        "groups": details.get("groups", {}),
        "base_groups": controls[0].get("groups", {}) if controls else {},
        "notes": [note for note in details.get("notes", []) if not note.startswith("auc_hidden was not")],
    }


def _paper(study: Study) -> dict[str, Any] | None:
    """The table for this data set if the paper has one, and otherwise MovieLens-1M's."""
    manifest = study.manifest
    if "base" not in manifest.labels:
        return None
    same = manifest.dataset in published.DATASET_NAMES and not manifest.caveat
    dataset = manifest.dataset if same else "ml1m"
    base = manifest.labels["base"] if manifest.labels["base"] in published.BASE_NAMES else "lrgccf"
    return {
        "same": same,
        "title": f"Table {published.TABLE_NUMBERS[dataset]}: {published.DATASET_NAMES[dataset]}, "
        f"on {published.BASE_NAMES[base]}",
        "rows": {
            published.model_name(m, base): row for m, row in published.PERFORMANCE[dataset, base].items()
        },
        "citation": published.CITATION,
    }


def _asset(name: str) -> str:
    return files("studies.report").joinpath(name).read_text("utf-8")
