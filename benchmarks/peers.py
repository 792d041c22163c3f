"""The time to reach one validation RMSE with biased matrix factorisation: ours and each installed peer's.

Every library runs a small grid of its own settings on one thread. Only the quickest fit that reaches the
target counts, so nobody pays for tuning. `implicit` is left out because it does not predict ratings.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import cyclopts
import numpy as np
import pandas as pd
import torch

from faircf import load_data
from faircf._util.arrays import Floats
from faircf._util.threads import limit_threads
from faircf.bases import tuning
from faircf.bases.pmf import PMF
from faircf.data.types import TrainingData
from faircf.recommender import score_rows
from faircf.training.graph import Graph
from faircf.training.model import Model

# A setting's name, and a fit that returns a function for the validation predictions.
Fits = Iterator[tuple[str, Callable[[], Callable[[], Floats]]]]


def _frame(data: TrainingData) -> pd.DataFrame:
    return pd.DataFrame({"user_id": data.train.user, "item_id": data.train.item, "rating": data.train.value})


def ours(data: TrainingData) -> Fits:
    regularisation = tuning.initial_regularisation(Graph(data))

    def fit(rounds: int) -> Callable[[], Floats]:
        graph, generator = Graph(data), torch.Generator().manual_seed(0)
        model = Model.untrained(graph, type("Short", (PMF,), {"rounds": rounds})(graph), generator)
        tuning.train(model, regularisation, generator, validate=False)
        return partial(score_rows, model.recommender(), data.valid.user, data.valid.item)

    for rounds in (10, 12, 14, 16, 18, 20, 25, 30, 40):
        yield f"{rounds} rounds", partial(fit, rounds)


def lenskit(data: TrainingData) -> Fits:
    from lenskit.als import BiasedMFScorer
    from lenskit.data import ItemList, from_interactions_df
    from lenskit.parallel import initialize

    initialize(processes=1, threads=1, backend_threads=1)
    dataset, valid = from_interactions_df(_frame(data)), data.valid

    def fit(**settings: float) -> Callable[[], Floats]:
        model = BiasedMFScorer(**settings)
        model.train(dataset)
        users, starts = np.unique(valid.user, return_index=True)
        asked = zip(users.tolist(), np.split(valid.item, starts[1:]), strict=True)
        return lambda: np.concatenate(
            [model(user, ItemList(item_ids=items)).scores() for user, items in asked]
        )

    for size, penalty in ((8, 0.05), (16, 0.06), (32, 0.07)):
        for epochs in (5, 10):
            settings = {"embedding_size": size, "regularization": penalty, "epochs": epochs}
            yield str(settings), partial(fit, **settings)


def cornac(data: TrainingData) -> Fits:
    from cornac.data import Dataset
    from cornac.models import MF

    dataset = Dataset.from_uir(list(_frame(data).itertuples(index=False)), seed=0)
    rows = [
        (dataset.uid_map.get(u), dataset.iid_map.get(v))
        for u, v in zip(data.valid.user, data.valid.item, strict=True)
    ]

    def fit(**settings: float) -> Callable[[], Floats]:
        model = MF(seed=0, **settings).fit(dataset)
        return lambda: np.array([np.nan if None in pair else model.score(*pair) for pair in rows])

    for size, rate, penalty in ((10, 0.01, 0.03), (32, 0.01, 0.04), (32, 0.02, 0.06), (64, 0.01, 0.05)):
        for epochs in (10, 12, 15, 20, 25, 40):
            settings = {"k": size, "learning_rate": rate, "lambda_reg": penalty, "max_iter": epochs}
            yield str(settings), partial(fit, **settings)


def surprise(data: TrainingData) -> Fits:
    from surprise import SVD, Dataset, Reader

    dataset = Dataset.load_from_df(_frame(data), Reader()).build_full_trainset()

    def fit(**settings: float) -> Callable[[], Floats]:
        model = SVD(random_state=0, init_std_dev=0.02, **settings).fit(dataset)
        return lambda: np.array(
            [model.predict(*pair).est for pair in zip(data.valid.user, data.valid.item, strict=True)]
        )

    for size, epochs in ((16, 20), (32, 25)):
        settings = {"n_factors": size, "n_epochs": epochs, "lr_all": 0.01, "reg_all": 0.04}
        yield str(settings), partial(fit, **settings)


def main(dataset: str = "ml1m", targets: tuple[float, ...] = (0.87, 0.86)) -> None:
    data = load_data(dataset=dataset).for_training()
    train, results = data.train.value, []
    libraries = [ours, *(peer for peer in (lenskit, cornac, surprise) if find_spec(peer.__name__))]
    with limit_threads(1):
        for library in libraries:
            fits = list(library(data))
            fits[0][1]()  # compiles and imports
            for setting, fit in fits:
                started = time.perf_counter()
                predict = fit()
                seconds = time.perf_counter() - started
                predicted = np.nan_to_num(predict(), nan=train.mean()).clip(train.min(), train.max())
                results.append(
                    (
                        library.__name__,
                        setting,
                        seconds,
                        np.sqrt(np.mean((predicted - data.valid.value) ** 2)),
                    )
                )
                print("{} {}: {:.2f} s, RMSE {:.4f}".format(*results[-1]), flush=True)
    table = pd.DataFrame(results, columns=["library", "setting", "seconds", "rmse"])
    for target in targets:
        best = table[table.rmse <= target].groupby("library").seconds.min()
        ratios = (
            f"{name} {seconds:.2f} s ({seconds / best.get('ours', np.nan):.1f}×)"
            for name, seconds in best.items()
        )
        print(f"to reach {target}: {', '.join(ratios) or 'nobody does'}")


if __name__ == "__main__":
    cyclopts.run(main)
