import torch

from faircf._kernels import discriminator
from faircf.audit.leakage.attackers import trees
from faircf.pipeline import warm_up


def test_warming_up_loads_the_slowest_kernels_and_draws_no_global_randomness():
    """A worker ignores whatever goes wrong in it."""
    before = torch.get_rng_state()
    warm_up.warm_audit()
    warm_up.warm_adversary()
    assert discriminator.propagate.signatures
    assert trees._grow.signatures
    assert torch.equal(torch.get_rng_state(), before)
