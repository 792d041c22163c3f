"""Who is shown what, with the gradient of a soft cut: our kernels on a CPU, torch's anywhere else."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from faircf._kernels.compiler import compiled
from faircf._kernels.selection import HIGHEST, bar_for, rank_of, value_of
from faircf._kernels.simd import Lanes, add_scaled, dot, lanes_of, load, store, zeros
from faircf._util.arrays import Bools, Floats, Ints
from faircf.training.sparse import as_arrays, has_kernel, in_whole_lanes

_LEFT_OUT = np.float32(-1e4)  # what joins the score of an item that its user has rated
_NARROWEST = np.float32(1e-3)
_REACH = 15  # widths from the cut. The slope there is a millionth of that at the cut.
_RUN = 64  # items whose scores are summed together
_RUN_LANES = lanes_of(_RUN)


class Cut(NamedTuple):
    """What stays fixed while the scores move."""

    k: int
    softness: float  # the cut's width, as a share of how far a list's mean score lies above it
    seen: Tensor  # (users, items) bool
    targets: Tensor  # (users, groups)
    components: Tensor  # (items, components)


def show(users: Tensor, items: Tensor, bias: Tensor, cut: Cut) -> tuple[Tensor, Tensor, Tensor]:
    """`shown`, (users, items), which is 1 in each row's top k; `shown.T @ targets`; `shown @ components`.

    Only the two products are differentiable.
    """
    if has_kernel(users) and has_kernel(cut.targets):
        return _Products.apply(users, items, bias, cut)
    scores = torch.addmm(cut.seen * float(_LEFT_OUT) + bias, users, items.T)
    shown = _Shown.apply(scores, cut.k, cut.softness)
    return shown.detach(), shown.T @ cut.targets, shown @ cut.components


class _Shown(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, k: int, softness: float) -> Tensor:
        top = scores.topk(k).values
        cut = top[:, -1:]
        width = softness * (top.mean(1, keepdim=True) - cut).clamp_min(float(_NARROWEST))
        above = (scores - cut).div_(width).clamp_(-_REACH, _REACH)
        shown = (above >= 0).to(scores.dtype)
        ctx.save_for_backward(_slopes(above), width)
        return shown

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        slope, width = ctx.saved_tensors
        pull = gradient * slope
        # The cut moves too: whatever enters a list pushes something out.
        pull.addcmul_(slope, pull.sum(1, keepdim=True) / slope.sum(1, keepdim=True), value=-1)
        return pull.div_(width), None, None


def _slopes(above: Tensor) -> Tensor:
    """The sigmoid's, written over `above`."""
    soft = above.sigmoid_()
    return soft.addcmul_(soft, soft, value=-1)


class _Products(torch.autograd.Function):
    """`_Shown` and the products in one, over just the items that are shown or lie near the cut."""

    @staticmethod
    def forward(
        ctx: Any, users: Tensor, items: Tensor, bias: Tensor, cut: Cut
    ) -> tuple[Tensor, Tensor, Tensor]:
        n, components = len(users), in_whole_lanes(cut.components)
        columns = torch.nn.functional.pad(items.T, (0, -len(items) % _RUN))
        shown, gist = users.new_empty(cut.seen.shape), users.new_empty(n, components.shape[1])
        sums = users.new_zeros(len(items), cut.targets.shape[1])
        starts, near = np.zeros(n + 1, np.uintp), np.empty(shown.numel() + 1, np.uint32)
        above, widths = users.new_empty(shown.numel()), users.new_empty(n)
        _cut(
            cut.k,
            np.float32(cut.softness),
            lanes_of(components.shape[1]),
            starts,
            near,
            *as_arrays(
                above, widths, users, columns, bias, cut.seen, cut.targets, components, shown, sums, gist
            ),
        )
        ctx.cut, ctx.near = cut, (starts, near)
        ctx.save_for_backward(users, items, _slopes(above[: int(starts[-1])]), widths)
        ctx.mark_non_differentiable(shown)
        ctx.set_materialize_grads(False)
        return shown, sums, gist[:, : cut.components.shape[1]].contiguous()

    @staticmethod
    def backward(
        ctx: Any, _: None, on_sums: Tensor | None, on_gist: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor, None]:
        (users, items, slopes, widths), cut = ctx.saved_tensors, ctx.cut
        # The gradient of `shown` is `by_user @ by_item.T`.
        pairs = [pair for pair in ((on_gist, cut.components), (cut.targets, on_sums)) if None not in pair]
        by_user, by_item = (in_whole_lanes(torch.cat(side, 1)) for side in zip(*pairs, strict=True))
        dim, users, items = users.shape[1], in_whole_lanes(users), in_whole_lanes(items)
        pulls = torch.empty_like(users), torch.zeros_like(items), items.new_zeros(len(items))
        _pull(
            lanes_of(by_user.shape[1]),
            lanes_of(users.shape[1]),
            *ctx.near,
            *as_arrays(slopes, widths, by_user, by_item, users, items, *pulls),
        )
        return pulls[0][:, :dim], pulls[1][:, :dim], pulls[2], None


@compiled
def _cut(
    k: int,
    softness: np.float32,
    lanes: Lanes,
    starts: Ints,
    near: Ints,
    above: Floats,
    widths: Floats,
    users: Floats,
    item_columns: Floats,
    bias: Floats,
    seen: Bools,
    targets: Floats,
    components: Floats,
    shown: Floats,
    sums: Floats,
    gist: Floats,
) -> None:
    """A user's items within reach of the cut go to `near`, from `starts`, and their distances to `above`."""
    n = len(bias)
    table = np.empty((1, item_columns.shape[1]), np.float32)
    scores, ranks, top = table[0], np.empty(n, np.int32), np.empty(n + 1, np.uint32)
    for user in range(len(users)):
        for first in range(0, n, _RUN):
            run = zeros(_RUN_LANES)
            for column in range(users.shape[1]):
                run = add_scaled(run, users[user, column], load(item_columns, (column, first), _RUN_LANES))
            store(table, (0, first), run)
        for item in range(n):
            score = scores[item] = scores[item] + (np.float32(seen[user, item]) * _LEFT_OUT + bias[item])
            ranks[item] = rank_of(score)

        bar, count = bar_for(ranks, k), np.uintp(0)
        for item in range(n):
            shown[user, item] = ranks[item] >= bar
        for item in range(n):
            top[count] = item
            count += np.uintp(ranks[item] >= bar)
        least, total = HIGHEST, zeros(lanes)
        for place in range(count):
            least = min(least, ranks[top[place]])
            total = add_scaled(total, np.float32(1), load(components, top[place], lanes))
        store(gist, user, total)
        for group in range(targets.shape[1]):
            target = targets[user, group]
            for place in range(count):
                sums[top[place], group] += target

        cut, lead = value_of(int(least)), np.float32(0)
        for place in range(count):
            lead += scores[top[place]] - cut
        width = widths[user] = softness * max(lead / np.float32(k), _NARROWEST)
        reach, end = np.float32(_REACH) * width, starts[user]
        for item in range(n):
            near[end] = item
            end += np.uintp(abs(scores[item] - cut) < reach)
        for entry in range(starts[user], end):
            above[entry] = (scores[near[entry]] - cut) / width
        starts[user + 1] = end


@compiled
def _pull(
    lanes: Lanes,
    vector_lanes: Lanes,
    starts: Ints,
    near: Ints,
    slopes: Floats,
    widths: Floats,
    by_user: Floats,
    by_item: Floats,
    users: Floats,
    items: Floats,
    on_users: Floats,
    on_items: Floats,
    on_bias: Floats,
) -> None:
    """`_Shown.backward`, and on through the scores. It writes `on_users`, and adds to the other two."""
    gradient = np.empty(len(items), np.float32)
    for user in range(len(users)):
        reader, weighted, weight = load(by_user, user, lanes), np.float32(0), np.float32(0)
        for entry in range(starts[user], starts[user + 1]):
            item = near[entry]
            gradient[item] = dot(reader, load(by_item, item, lanes))
            weighted += slopes[entry] * gradient[item]
            weight += slopes[entry]
        own, total = load(users, user, vector_lanes), zeros(vector_lanes)
        mean, steepness = weighted / weight, np.float32(1) / widths[user]
        for entry in range(starts[user], starts[user + 1]):
            item = near[entry]
            pull = slopes[entry] * (gradient[item] - mean) * steepness
            total = add_scaled(total, pull, load(items, item, vector_lanes))
            store(on_items, item, add_scaled(load(on_items, item, vector_lanes), pull, own))
            on_bias[item] += pull
        store(on_users, user, total)
