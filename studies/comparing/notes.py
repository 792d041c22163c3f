"""The captions and notes that tell a reader how to read a comparison's tables."""

from studies.comparing.measures import Question
from studies.comparing.results import Results
from studies.core.text import printable

DIFFERENCE_NOTES = (
    "Each difference is over the seeds in which both rows have the value. One seed gives no interval.",
    "Intervals are Student's t. They cover the seed of training, search and audit on this one split, not "
    "other users or splits, and are not corrected for their number.",
)


def results_caption(results: Results, question: Question) -> str:
    unfairness = question.unfairness
    reading = f" ({unfairness.reading})" if unfairness.reading else ""
    if max(_seed_counts(results)) > 1:
        spread = "Mean ± standard deviation over seeds."
    else:
        spread = "One seed, so the spread is not known."
    return printable(
        f"{results.block.title}: {question.reported.label}, with no bound and at fixed levels of the "
        f"{unfairness.label}{reading}. {spread}"
    )


def differences_caption(results: Results) -> str:
    return printable(f"{results.block.title}: differences between methods, paired by seed.")


def results_notes(results: Results, question: Question, other_blocks: int) -> list[str]:
    """`other_blocks` counts the tables of the same comparison that are on other data."""
    notes = []
    if other_blocks:
        notes.append(
            "The other studies are on other data or another split. They have their own tables, and are "
            "neither pooled nor paired with these."
        )
    notes += [*_on_picking(question), *_on_seeds(results), _on_hypervolume(results), *_on_trials(results)]
    return list(map(printable, notes))


def _on_picking(question: Question) -> list[str]:
    """How the trial behind each cell was picked."""
    picked = (
        f"Each seed's search gives the trial with the best {question.accuracy.label} on validation within "
        "the level"
    )
    if question.reported.on_test:
        notes = [f"{picked}, and the table has its value on test."]
    else:
        notes = [
            f"{picked}. The studies have no such metric on test, so the table has that one, which flatters."
        ]
    unfairness = question.unfairness.label
    if any(level.relative for level in question.levels):
        notes.append(f"A level in % is a share of the unfair base's {unfairness} with the same seed.")
    notes.append(
        f"The {unfairness} is as the search saw it, not confirmed on new seeds, and the best of many trials "
        "flatters itself."
    )
    return notes


def _on_seeds(results: Results) -> list[str]:
    counts = _seed_counts(results)
    if max(counts) == 1:
        return []
    notes = [
        "Where only some seeds reached a level, (reached/all) follows, and the mean is over those alone."
    ]
    if min(counts) == 1:
        notes.append("A row with one seed has no spread.")
    return notes


def _on_hypervolume(results: Results) -> str:
    domain = results.block.studies[0].domain
    box = ", ".join(
        f"{domain.metric(name).label} from {best:.3f} to {worst:.3f}"
        for name, (best, worst) in results.box.items()
    )
    return (
        f"Hypervolume (higher is better) is on validation, in one box that the references set: {box}. The "
        "whole box is 1, and a point past its best corner adds more."
    )


def _on_trials(results: Results) -> list[str]:
    """Where the searches were not alike: in their budgets, or in trials that failed or were left out."""
    notes, budgets = [], [count for row in results.searched for count in row.trials]
    if len(set(budgets)) > 1:
        notes.append(
            f"The searches had from {min(budgets)} to {max(budgets)} trials, and more trials find a better "
            "front."
        )
    if failed := sum(row.failed for row in results.rows):
        notes.append(f"Failed trials, which count among the trials: {failed}.")
    if results.left_out:
        notes.append(
            "Trials left out for breaking their study's constraints or leaking more than the unfair base: "
            f"{results.left_out}."
        )
    return notes


def _seed_counts(results: Results) -> list[int]:
    return [len(row.group.studies) for row in results.rows]
