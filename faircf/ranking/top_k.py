"""Every user's exact top K over the whole catalogue, without a users × items matrix."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from faircf._kernels.compiler import compiled
from faircf._kernels.pair_products import pair_products
from faircf._kernels.selection import LOWEST, bar_for, rank_of, value_of
from faircf._util.arrays import Floats, Ints
from faircf._util.parallel import in_threads
from faircf.recommender import Recommender
from faircf.repairs.reranker import NO_ITEM

_USERS_PER_BLOCK = 512
_ITEMS_PER_TILE = 512
_SCORES_PER_TORCH_BLOCK = 2**27
# Candidates are found in float32 and ordered in float64, so a few more than K are kept.
_SPARE = 4
_EMPTY, _LOW_HALF = np.iinfo(np.int64).min, 2**32 - 1


@dataclass(frozen=True, eq=False)
class Lists:
    """Each user's best items, best first. A user with fewer than K unseen items has NO_ITEM at the end."""

    items: Ints  # (users, k) int32 row numbers
    scores: Floats  # (users, k) float64 by Eq. 7, not clipped; 0 beside NO_ITEM

    @property
    def length(self) -> int:
        return self.items.shape[1]

    def by_place(self, n_items: int) -> sparse.csr_array:
        """(users, items), with a weight that falls with the item's place in the list, as in nDCG."""
        discounts = (1 / np.log2(np.arange(self.length) + 2)).astype(np.float32)
        return self.matrix(n_items, np.broadcast_to(discounts, self.items.shape))

    def first(self, k: int) -> "Lists":
        return Lists(self.items[:, :k], self.scores[:, :k])

    def in_order(self, places: Ints) -> "Lists":
        """The entries at these places, (users, k), of each list."""
        return Lists(np.take_along_axis(self.items, places, 1), np.take_along_axis(self.scores, places, 1))

    def matrix(self, n_items: int, values: Floats | None = None) -> sparse.csr_array:
        """(users, items) with `values`, (users, k), or else 1, where the item is in the user's list."""
        listed = self.items != NO_ITEM
        data = np.ones(listed.sum(), np.float32) if values is None else values[listed]
        starts = np.append(0, np.cumsum(listed.sum(axis=1))).astype(np.int32)
        return sparse.csr_array((data, self.items[listed], starts), shape=(len(listed), n_items))


def top_k(model: Recommender, seen: sparse.csr_array, k: int, *, device: str = "cpu") -> Lists:
    """Find every user's exact top K, without a users × items matrix.

    Args:
        model: The vectors and biases.
        seen: (users, items), in the model's order. Its stored entries are left out.
        k: The length of each list.
        device: "cpu" or "cuda".

    Returns:
        `items` (row numbers) and `scores`, each (users, k), best first. Ties go to the item that comes
            first, and a list that runs out of items ends in -1.
    """
    # A user's bias and μ move all their scores alike. The item's bias rides along as one more column.
    users = np.column_stack([model.user_factors, np.ones(len(model.user_bias))]).astype(np.float32)
    items = np.column_stack([model.item_factors, model.item_bias]).astype(np.float32)
    seen = seen if seen.has_sorted_indices else seen.sorted_indices()
    if device == "cpu":
        found = _candidates(users, items, seen, k + _SPARE)
    else:
        found = _candidates_in_torch(users, items, seen, k + _SPARE, device)
    del users, items

    lists = Lists(np.empty((len(found), k), np.int32), np.empty((len(found), k)))
    item_factors, item_bias = (
        model.item_factors.astype(np.float64, order="C"),
        model.item_bias.astype(np.float64),
    )

    def order(start: int) -> None:
        block = slice(start, start + _USERS_PER_BLOCK)
        chosen = found[block]
        starts = np.arange(0, chosen.size + 1, chosen.shape[1])
        products = pair_products(model.user_factors[block], item_factors, starts, chosen.ravel())
        scores = item_bias.take(chosen) + products.reshape(chosen.shape)
        _sort(chosen, scores)
        lists.items[block] = chosen[:, :k]
        scores = scores[:, :k] + model.user_bias[block, None] + model.mu
        lists.scores[block] = np.where(lists.items[block] == NO_ITEM, 0, scores)

    in_threads(order, range(0, len(found), _USERS_PER_BLOCK))
    return lists


def _candidates(users: Floats, items: Floats, seen: sparse.csr_array, k: int) -> Ints:
    """(users, k) best unseen items, best first. A user skips each tile that cannot enter their list.

    With m the mean user, u·v ≤ m·v + |u - m|·|v|. Promising items come first, so the bar rises early.
    """
    centre = users.mean(axis=0, dtype=np.float64) if len(users) else np.zeros(users.shape[1])
    radii = np.linalg.norm(users - centre.astype(np.float32), axis=1)
    typical, norms = items @ centre, np.linalg.norm(items[:, :-1], axis=1)
    by_promise = np.argsort(-(typical + radii.sum() / max(1, len(radii)) * norms / 2), kind="stable")
    items, typical, norms = items[by_promise], typical[by_promise], norms[by_promise]
    rounding = 1e-5 * np.linalg.norm(items, axis=1)
    typical, norms = typical + np.linalg.norm(centre) * rounding, norms + rounding
    tiles = np.arange(0, len(items), _ITEMS_PER_TILE)
    at_centre = np.maximum.reduceat(typical, tiles)
    by_radius = np.argsort(radii, kind="stable")
    indptr, indices = seen.indptr.astype(np.int64), seen.indices.astype(np.int32, copy=False)
    leading = by_promise[:_ITEMS_PER_TILE]
    columns = np.full(max(len(items), seen.shape[1]), len(leading), np.uint32)
    columns[leading] = np.arange(len(leading))
    found = np.empty((len(users), k), np.int32)

    def search(start: int) -> None:
        rows = by_radius[start : start + _USERS_PER_BLOCK]
        block, radius = users[rows], radii[rows[-1]]
        # A tile's bound is convex in the radius, so the chord from 0 to the block's largest lies above it.
        rises = np.maximum.reduceat(typical + radius * norms, tiles) - at_centre
        shares = radii[rows] / max(radius, np.finfo(np.float32).tiny)
        keys, bars = np.full((len(rows), k), _EMPTY), np.full(len(rows), -np.inf, np.float32)
        _fill(block @ items[:_ITEMS_PER_TILE].T, rows, leading, columns, indptr, indices, keys, bars)
        for first, base, rise in zip(tiles[1:], at_centre[1:], rises[1:], strict=True):
            hopeful = np.flatnonzero(bars <= base + shares * rise)
            if len(hopeful):
                tile = slice(first, first + _ITEMS_PER_TILE)
                scores = block[hopeful] @ items[tile].T
                _insert(scores, hopeful, rows, by_promise[tile], indptr, indices, keys, bars)
        found[rows] = np.where(keys == _EMPTY, NO_ITEM, ~keys & _LOW_HALF)[:, ::-1]

    in_threads(search, range(0, len(users), _USERS_PER_BLOCK))
    return found


@compiled
def _key(rank: np.int32, item: int) -> np.int64:
    """A score's rank above its item's bits, so that the better entry is the larger integer."""
    return np.int64(rank) << 32 | ~item & _LOW_HALF


@compiled
def _fill(
    scores: Floats,
    users: Ints,
    items: Ints,
    columns: Ints,
    indptr: Ints,
    indices: Ints,
    keys: Ints,
    bars: Floats,
) -> None:
    """Start each row of `keys`, which ascends, from the first tile's scores, (users, items).

    `columns` has each item's column in the tile, or the one past its last. `bars` gets each full row's
    lowest score.
    """
    k = keys.shape[1]
    ranks, best = np.empty(len(items) + 1, np.int32), np.empty(len(items) + 1, np.int64)
    for row in range(len(users)):
        for j in range(len(items)):
            ranks[j] = rank_of(scores[row, j])
        for entry in range(np.uintp(indptr[users[row]]), np.uintp(indptr[users[row] + 1])):
            ranks[columns[np.uintp(indices[entry])]] = LOWEST
        bar, count = max(bar_for(ranks[:-1], k), LOWEST + 1), np.uintp(0)
        for j in range(len(items)):
            best[count] = j
            count += np.uintp(ranks[j] >= bar)
        for i in range(count):
            best[i] = _key(ranks[best[i]], items[best[i]])
        for i in range(count):
            better = 0
            for other in range(count):
                better += best[other] > best[i]
            if better < k:
                keys[row, k - 1 - better] = best[i]
        if keys[row, 0] != _EMPTY:
            bars[row] = value_of(keys[row, 0] >> 32)


@compiled
def _insert(
    scores: Floats,
    hopeful: Ints,
    users: Ints,
    items: Ints,
    indptr: Ints,
    indices: Ints,
    keys: Ints,
    bars: Floats,
) -> None:
    """Merge a later tile's scores, (hopeful, items), into the rows of `keys`, and raise their `bars`."""
    for i, row in enumerate(hopeful):
        kept, bar, entering = keys[row], bars[row], False
        for j in range(len(items)):
            entering |= scores[i, j] >= bar
        if not entering:
            continue
        for j in range(len(items)):
            if scores[i, j] < bar:
                continue
            item = items[j]
            low, size = indptr[users[row]], indptr[users[row] + 1] - indptr[users[row]]
            while size > 1:
                low += (size >> 1) * (indices[np.uintp(low + (size >> 1))] <= item)
                size -= size >> 1
            key = _key(rank_of(scores[i, j]), item)
            if key < kept[0] or (size and indices[low] == item):
                continue
            for place in range(len(kept) - 1):
                kept[place] = min(max(kept[place], key), kept[place + 1])
            kept[-1] = max(kept[-1], key)
            if kept[0] != _EMPTY:
                bar = bars[row] = value_of(kept[0] >> 32)


@compiled
def _sort(items: Ints, scores: Floats) -> None:
    """Sort both, (users, k), by falling score and then by item. Only rounding has left them out of order."""
    for row in range(len(items)):
        for place in range(1, items.shape[1]):
            item, score = items[row, place], scores[row, place]
            if item == NO_ITEM:
                break
            while place and (score, items[row, place - 1]) > (scores[row, place - 1], item):
                items[row, place], scores[row, place] = items[row, place - 1], scores[row, place - 1]
                place -= 1
            items[row, place], scores[row, place] = item, score


def _candidates_in_torch(users: Floats, items: Floats, seen: sparse.csr_array, k: int, device: str) -> Ints:
    """As `_candidates`, by brute force on a torch device."""
    import torch

    from faircf._util.devices import check_device

    catalogue = torch.as_tensor(items, device=check_device(device))
    found = np.full((len(users), k), NO_ITEM, np.int32)
    k = min(k, len(items))
    step = max(1, _SCORES_PER_TORCH_BLOCK // len(items))
    for start in range(0, len(users), step):
        block = slice(start, start + step)
        scores = torch.as_tensor(users[block], device=device) @ catalogue.T
        rows, columns = (torch.as_tensor(side, device=device).long() for side in seen[block].tocoo().coords)
        scores[rows, columns] = -torch.inf
        best, chosen = scores.topk(k, dim=1)
        # `topk` picks any of the items that tie for the last place, so those users are sorted in full.
        tied = ((scores >= best[:, -1:]).sum(dim=1) > k).nonzero()[:, 0]
        chosen[tied] = scores[tied].argsort(dim=1, descending=True, stable=True)[:, :k]
        found[block, :k] = torch.where(best > -torch.inf, chosen, NO_ITEM).cpu().numpy()
    return found
