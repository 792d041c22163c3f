"""The hypervolume that each sampler reaches with the same number of real trials, over several seeds."""

from functools import cache

import cyclopts
import numpy as np

from faircf import evaluate, load_data
from faircf.bases import fit_base
from faircf.hyperparameters.search_space import Space
from faircf.methods import REFERENCES, fit, hyperparameters, starting_points
from studies.core.front import Scale
from studies.engine.problem import SAMPLERS
from studies.engine.sampling import Observation, suggest

OBJECTIVES = ("rmse", "auc", "fairness_at_50")


def main(dataset: str = "demo", base: str = "lrgccf", trials: int = 30, seeds: int = 5) -> None:
    split = load_data(dataset=dataset)
    data, attributes = split.for_training(), [attribute.name for attribute in split.protected]
    trained = fit_base(data, base)
    space = Space.within(
        hyperparameters("faircf", attributes), {}, starting_points("faircf", dataset, base, attributes)
    )

    @cache  # the samplers share their first points
    def costs(method: str, **params: float) -> list[float]:
        metrics = evaluate(fit(data, trained, method, params).recommender, split).metrics
        return [metrics[name] for name in OBJECTIVES]

    scale = Scale.between(np.array([costs(method) for method in REFERENCES]))
    volumes: dict[str, list[float]] = {sampler: [] for sampler in SAMPLERS}
    for seed in range(seeds):
        for sampler in SAMPLERS:
            history: list[Observation] = []
            for trial in range(trials):
                point = suggest(
                    space, history, objectives=len(OBJECTIVES), sampler=sampler, seed=seed, trial=trial
                )
                assert point is not None
                history.append(Observation(point, costs("faircf", **point)))
            volumes[sampler].append(scale.hypervolume(np.array([seen.costs for seen in history])))
        print(
            f"seed {seed}:",
            ", ".join(f"{name} {found[-1]:.4f}" for name, found in volumes.items()),
            flush=True,
        )
    for name, found in volumes.items():
        ratio = np.mean(found) / np.mean(volumes["random"])
        print(f"{name}: mean {np.mean(found):.4f}, deviation {np.std(found):.4f}, {ratio:.3f} times random's")


if __name__ == "__main__":
    cyclopts.run(main)
