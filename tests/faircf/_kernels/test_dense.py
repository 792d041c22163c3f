"""The small products against NumPy's, at sizes on and off the edges of their tiles."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from faircf._kernels.dense import STRIP, inner_products, product

sizes = st.integers(1, 3 * STRIP) | st.sampled_from([STRIP, 2 * STRIP])


def matrices(seed, *shapes):
    rng = np.random.default_rng(seed)
    return [rng.standard_normal(shape, np.float32) for shape in shapes]


@settings(deadline=None, derandomize=True)
@given(sizes, sizes, sizes, st.booleans(), st.integers(0, 99))
def test_a_product_is_numpys(rows, inner, columns, transposed, seed):
    left, right, out = matrices(seed, (rows, inner), (inner, columns), (rows, columns))
    product(np.asfortranarray(left) if transposed else left, right, out)
    np.testing.assert_allclose(out, left @ right, atol=1e-4)


@settings(deadline=None, derandomize=True)
@given(sizes, sizes, sizes, st.integers(0, 99))
def test_inner_products_are_numpys(rows, inner, columns, seed):
    left, right, out = matrices(seed, (rows, inner), (columns, inner), (rows, columns))
    inner_products(left, right, out)
    np.testing.assert_allclose(out, left @ right.T, atol=1e-4)
