"""The paper's recipe: Algorithm 1, by mini-batches, with the settings of Table 2 and section 4.1.3."""

import copy
from collections.abc import Iterator, Sequence
from statistics import fmean

import torch
from torch import Tensor

from faircf.training.curves import CurveRecorder, Curves, validation_rmse
from faircf.training.embeddings import Embeddings
from faircf.training.model import Model
from faircf.training.penalty import Penalty, Watcher

RATE = 0.005
PENALTY = 0.001
PRETRAINING_EPOCHS = 4
DISCRIMINATOR_EPOCHS = 20
# The game has no minimum to stop at. It ends once validation RMSE, averaged over a window of epochs,
# differs from the window before by less than this share.
MIN_EPOCHS, MAX_EPOCHS, WINDOW, SETTLED = 30, 100, 5, 0.005
_PATIENCE_STEPS = 30
_MAX_BASE_EPOCHS = 1000


def batch_size(n_ratings: int) -> int:
    """Table 2's size for whichever of its three data sets is nearest in size."""
    if n_ratings < 220_000:
        return 32_768  # MovieLens-100K
    if n_ratings < 3_000_000:
        return 8_192  # MovieLens-1M
    return 1_048_576  # Last.fm-360K


class _Run:
    def __init__(self, model: Model, generator: torch.Generator) -> None:
        self.model, self.generator, graph = model, generator, model.graph
        train = graph.data.train
        self.pairs = torch.stack([graph.tensor(train.user), graph.tensor(train.item) + graph.n_users])
        self.targets = graph.tensor((train.value - graph.mu) / graph.sigma)
        self.optimiser = torch.optim.Adam(model.parameters(), lr=RATE, fused=True)
        self.size = batch_size(graph.n_ratings)

    def batches(self) -> Iterator[Tensor]:
        order = torch.randperm(len(self.targets), generator=self.generator, device=self.targets.device)
        yield from order.split(self.size)

    def epoch(self, penalties: Sequence[Penalty] = (), progress: float = 0.0) -> dict[str, Tensor]:
        """Take one step on each batch (Algorithm 1, lines 15 to 21), and return the last batch's terms."""
        for rows in self.batches():
            served = self.model(self.pairs[:, rows])
            users, items = (served.vectors.index_select(0, nodes) for nodes in self.pairs[:, rows])
            predicted = (users * items).sum(1) + served.bias[self.pairs[:, rows]].sum(0)
            # Eq. 10 and the penalty are on the ratings' own scale, as in the paper.
            sigma = self.model.graph.sigma
            accuracy = sigma**2 * (predicted - self.targets[rows]).square().mean()
            loss = accuracy + PENALTY * sigma * (users.square().mean() + items.square().mean())
            terms = [term for penalty in penalties for term in penalty(served, progress)]
            loss = loss + sum(term.weight * term.value for term in terms)
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()
        return {"loss": loss, "accuracy_loss": accuracy} | {term.name: term.value for term in terms}


def train_base(
    model: Model, generator: torch.Generator, penalties: Sequence[Penalty] = (), epochs: int | None = None
) -> Curves:
    """Train until validation RMSE stops falling, and keep the best epoch."""
    run, recorder = _Run(model, generator), CurveRecorder()
    patience = max(3, _PATIENCE_STEPS * run.size // max(model.graph.n_ratings, run.size))
    best, best_epoch, best_state = float("inf"), 0, model.state_dict()
    for epoch in range(1, (epochs or _MAX_BASE_EPOCHS) + 1):
        terms = run.epoch(penalties)
        rmse = validation_rmse(model.recommender(), model.graph)
        recorder.add(epoch, valid_rmse=rmse, **terms)
        if rmse < best:
            best, best_epoch, best_state = rmse, epoch, copy.deepcopy(model.state_dict())
        elif epoch - best_epoch >= patience:
            break
    model.load_state_dict(best_state)
    return recorder.curves


def train_for(model: Model, generator: torch.Generator, epochs: int, watch: Watcher) -> None:
    """Train a base past its best epoch, as the paper's Figure 4 does."""
    run = _Run(model, generator)
    for epoch in range(1, epochs + 1):
        run.epoch()
        watch(epoch, model.recommender())


def play(
    model: Model, penalties: Sequence[Penalty], generator: torch.Generator, epochs: int | None = None
) -> Curves:
    """Algorithm 1 from an untrained model. `epochs` replaces the stopping rule and bounds pretraining."""
    run, recorder, limit = _Run(model, generator), CurveRecorder(), epochs or MAX_EPOCHS
    for _ in range(min(PRETRAINING_EPOCHS, limit)):
        run.epoch()
    # The discriminators are pretrained next, on fixed embeddings. Each steps when its penalty is called.
    with torch.no_grad():
        fixed = model()
        for _ in range(min(DISCRIMINATOR_EPOCHS, limit)):
            for rows in run.batches():
                served = Embeddings(
                    fixed.vectors, fixed.bias, fixed.n_users, run.pairs[:, rows], pretraining=True
                )
                for penalty in penalties:
                    list(penalty(served, 0.0))

    rmses: list[float] = []
    for epoch in range(1, limit + 1):
        terms = run.epoch(penalties, (epoch - 1) / limit)
        rmses.append(validation_rmse(model.recommender(), model.graph))
        recorder.add(epoch, valid_rmse=rmses[-1], **terms)
        if epochs is None and has_settled(rmses):
            break
    return recorder.curves


def has_settled(rmses: Sequence[float]) -> bool:
    if len(rmses) < MIN_EPOCHS:
        return False
    latest, before = fmean(rmses[-WINDOW:]), fmean(rmses[-2 * WINDOW : -WINDOW])
    return abs(latest / before - 1) < SETTLED
