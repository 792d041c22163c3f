"""The scores of chosen (user, item) pairs, in float64."""

import numpy as np

from faircf._kernels.compiler import compiled_with
from faircf._util.arrays import Floats, Ints


def pair_products(users: Floats, items: Floats, starts: Ints, columns: Ints) -> Floats:
    """For each entry of a CSR matrix, the dot product of its user's and its item's rows."""
    products = np.empty(len(columns))
    users, items = np.ascontiguousarray(users, np.float64), np.ascontiguousarray(items, np.float64)
    _multiply_pairs(users, items, starts.astype(np.int64), columns.astype(np.int32, copy=False), products)
    return products


@compiled_with(fastmath=True)
def _multiply_pairs(users: Floats, items: Floats, starts: Ints, columns: Ints, products: Floats) -> None:
    for user in range(len(users)):
        for entry in range(starts[user], starts[user + 1]):
            item, product = columns[entry], 0.0
            for j in range(items.shape[1]):
                product += users[user, j] * items[item, j]
            products[entry] = product
