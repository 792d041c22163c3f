import pytest
import torch

from faircf.methods import soft_top_k
from faircf.methods.soft_top_k import Cut, show


def results(leaves, cut, wanted):
    shown, *products = show(*leaves, cut)
    loss = sum(
        (products[i] * torch.arange(products[i].numel()).view_as(products[i]).cos()).sum() for i in wanted
    )
    return shown, *products, *torch.autograd.grad(loss, leaves)


@pytest.mark.parametrize("wanted", [(0, 1), (0,), (1,)])
@pytest.mark.parametrize(
    ("items", "dim", "groups", "k", "softness", "ties"),
    [(384, 16, 2, 50, 0.05, False), (70, 5, 21, 35, 0.2, False), (30, 2, 3, 10, 0.2, True)],
)
def test_the_kernels_give_what_torch_does(items, dim, groups, k, softness, ties, wanted, monkeypatch):
    generator = torch.Generator().manual_seed(0)
    shapes = (90, dim), (items, dim), (items,), (90, groups), (items, min(48, items))
    *leaves, targets, components = (torch.randn(shape, generator=generator) for shape in shapes)
    # In 64ths, so that every order of summing gives the same scores.
    leaves = [(each.round() if ties else (64 * each).round() / 64).requires_grad_() for each in leaves]
    seen = torch.rand(90, items, generator=generator) < 0.2
    seen[0, 3:] = True
    cut = Cut(k, softness, seen, targets, components)

    fast = results(leaves, cut, wanted)
    monkeypatch.setattr(soft_top_k, "has_kernel", lambda x: False)
    portable = results(leaves, cut, wanted)
    assert torch.equal(fast[0], portable[0])
    assert not fast[0][1:][seen[1:]].any()
    for ours, theirs in zip(fast[1:], portable[1:], strict=True):
        assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def test_a_training_that_has_diverged_raises_nothing():
    users, items = torch.full((5, 3), torch.nan, requires_grad=True), torch.ones(20, 3, requires_grad=True)
    cut = Cut(10, 0.05, torch.zeros(5, 20, dtype=torch.bool), torch.ones(5, 2), torch.ones(20, 4))
    assert len(results([users, items, torch.zeros(20, requires_grad=True)], cut, (0, 1))) == 6
