"""Metrics and attackers as a user would write them in a module of their own."""

import numpy as np

from faircf.extend import Attacker, Metric, MetricSpec


class Novelty(Metric):
    spec = MetricSpec("novelty", "Novelty <&>", "maximize", "how little known the listed items are")

    def measure(self, served):
        ratings = np.bincount(served.train.item, minlength=len(served.model.item_ids))
        return -np.log1p(ratings[served.lists]).mean(axis=1)


class Hits(Metric):
    spec = MetricSpec("hits", "Hits", "maximize")
    held_out, list_length = True, 60

    def measure(self, served):
        return (served.lists[served.held_out.user] == served.held_out.item[:, None]).sum()


class Nearest(Attacker):
    """Reads a leak that hides in the fine structure of the first column, where no built-in one looks."""

    def scores(self, known, members, everyone, seed):
        nearest = np.abs(everyone[:, :1] - known[:, 0]).argmin(axis=1)
        return members[nearest] - 0.5


class Blind(Attacker):
    name, reads_lists = "logistic", True

    def scores(self, known, members, everyone, seed):
        return np.zeros(everyone.shape[0])
