"""Peak memory of a trial on generated files of MIND's size. They take 3 GB in the temporary folder."""

import resource
import tempfile
import time
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

import cyclopts
import numpy as np

from faircf.news import ProFairRec, Sizes, evaluate, load_news
from faircf.news.batches import batches
from faircf.news.data.summary import describe
from faircf.news.rankers import ModelRanker
from faircf.news.rerank import TFROM
from faircf.news.training import Trainer
from studies.papers.profairrec.flags import PAPER

STATISTICS = PAPER["published"]["data"]
_WORDS, _TITLE, _ABSTRACT, _HISTORY = 60_000, 12, 40, 40
_DISTINCT_LINES = 20_000  # the reader keeps every line alike, so repeats save only our own time

app = cyclopts.App()


def write_mind(folder: Path, impressions: int) -> None:
    """As many items, providers and users, and as many clicks and non-clicks an impression, as MIND has."""
    rng, items = np.random.default_rng(0), STATISTICS["items"]

    def skewed(count: int, size: int) -> list[int]:
        return (count * rng.random(size) ** 3).astype(int).tolist()

    with (folder / "news.tsv").open("w") as news, (folder / "providers.csv").open("w") as providers:
        providers.write("item,provider\n")
        for item, provider in enumerate(skewed(STATISTICS["providers"], items)):
            title, abstract = (" ".join(f"w{w}" for w in skewed(_WORDS, n)) for n in (_TITLE, _ABSTRACT))
            news.write(f"N{item}\tc{item % 18}\ts{item % 270}\t{title}\t{abstract}\t\t[]\t[]\n")
            providers.write(f"N{item},P{provider}\n")
    clicks, others = (STATISTICS[name] / STATISTICS["impressions"] for name in ("clicks", "non_clicks"))
    lines = []
    for _ in range(min(impressions, _DISTINCT_LINES)):
        shown = [f"N{item}-1" for item in skewed(items, rng.geometric(1 / clicks))]
        shown += [f"N{item}-0" for item in skewed(items, rng.geometric(1 / others))]
        history = " ".join(f"N{item}" for item in skewed(items, rng.geometric(1 / _HISTORY)))
        lines.append(f"{history}\t{' '.join(shown)}\n")
    times = [f"{datetime(2019, 11, 9) + timedelta(minutes=m):%m/%d/%Y %I:%M:%S %p}" for m in range(10_007)]
    with (folder / "behaviors.tsv").open("w") as file:
        file.writelines(
            f"{n}\tU{n % STATISTICS['users']}\t{times[n % len(times)]}\t{lines[n % len(lines)]}"
            for n in range(impressions)
        )


def _say(done: str) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20  # Linux counts in KiB
    print(f"{done}: peak so far {peak:.1f} GiB, after {time.process_time():.0f} s of CPU", flush=True)


@app.default
def main(impressions: int = STATISTICS["impressions"], steps: int = 50) -> None:
    """Training stops after `steps`, since each step needs as much memory as the next."""
    with tempfile.TemporaryDirectory() as name:
        write_mind(folder := Path(name), impressions)
        _say(f"wrote {impressions:,} impressions, {(folder / 'behaviors.tsv').stat().st_size / 1e9:.1f} GB")
        split = load_news("mind", data_dir=folder, providers=folder / "providers.csv")
    about = describe(split, 0.5)
    _say(f"read {about['users']:,} users, {about['items']:,} items and {about['providers']:,} providers")
    trainer, sizes = Trainer(split, "nrms", ProFairRec(), Sizes()), Sizes()
    stream = batches(split.behaviour.train, trainer.fair.features, sizes, np.random.default_rng(0))
    for batch in islice(stream, steps):
        trainer.step(batch, sizes.learning_rate)
    _say(f"trained NRMS with ProFairRec for {steps} steps")
    ranker = ModelRanker(split, trainer.fair)
    evaluate(ranker, split)
    _say("audited it")
    ranker.recommender()
    _say("encoded every user")
    evaluate(ranker, split, TFROM(0.5), attack=False)
    _say("audited it under TFROM, which holds the whole catalogue for each audited user")


if __name__ == "__main__":
    app()
