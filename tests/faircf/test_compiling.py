import os
import subprocess
import sys

import pytest
import torch

from faircf._kernels import discriminator
from faircf.audit.leakage.attackers import trees
from faircf.pipeline import warm_up

TRIAL = """
import json
from faircf import methods
from faircf.audit import evaluate
from faircf.bases import fit_base
from faircf.data import DataOptions

split = DataOptions(dataset="demo").load()
base = fit_base(split.for_training(), "pmf")
fit = methods.fit(split.for_training(), base, "faircf", {}, rounds=10)
print(json.dumps(evaluate(fit.recommender, split, seed=0, full=True).metrics))
"""


@pytest.mark.slow
def test_freshly_compiled_kernels_give_the_results_of_cached_ones(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "OMP_NUM_THREADS": "1"}
    fresh, cached = (subprocess.check_output([sys.executable, "-c", TRIAL], env=environment) for _ in "12")
    assert any(tmp_path.rglob("*.nbc"))
    assert b"auc_lists" in fresh
    assert fresh == cached


def test_warming_up_loads_the_slowest_kernels_and_draws_no_global_randomness():
    """A worker ignores whatever goes wrong in it."""
    before = torch.get_rng_state()
    warm_up.warm_audit()
    warm_up.warm_adversary()
    assert discriminator.propagate.signatures
    assert trees._grow.signatures
    assert torch.equal(torch.get_rng_state(), before)
