"""What a method, base, metric or attacker of your own is written against. docs/methods.md has examples."""

from faircf.audit.interfaces import Attacker, Metric, Served
from faircf.hyperparameters.declaration import fixed, knob
from faircf.methods.interface import Context, Method
from faircf.metrics.needs import Need
from faircf.metrics.spec import MetricSpec
from faircf.training.embeddings import Embeddings
from faircf.training.graph import Graph
from faircf.training.model import Base
from faircf.training.penalty import Penalty, Term

__all__ = [
    "Attacker",
    "Base",
    "Context",
    "Embeddings",
    "Graph",
    "Method",
    "Metric",
    "MetricSpec",
    "Need",
    "Penalty",
    "Served",
    "Term",
    "fixed",
    "knob",
]
