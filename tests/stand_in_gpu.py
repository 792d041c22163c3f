"""A stand-in for a GPU. It computes on the CPU, and refuses the mixing of devices that CUDA refuses.

Its tensors say that they are on torch's `meta` device, the one other device that every build has. It shows
nothing about CUDA's own kernels: their speed, memory or rounding.
"""

import sys
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

META, CPU, aten = torch.device("meta"), torch.device("cpu"), torch.ops.aten
# They take their second argument from the CPU.
_CROSSING = (aten.copy_, aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class OnGpu(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        dense = held.layout == torch.strided
        where = {"strides": held.stride(), "storage_offset": held.storage_offset()} if dense else {}
        made = cls._make_wrapper_subclass(cls, held.shape, dtype=held.dtype, device=META, **where)
        made.held = held
        return made

    def __repr__(self):
        return f"OnGpu({self.held})"

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return _run(func, args, kwargs or {})


class _Generator(torch.Generator):
    """It draws what torch's own does."""

    device = META

    def initial_seed(self):
        return torch.initial_seed()


def _run(func, args, kwargs):
    tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
    assert all(isinstance(each, OnGpu) or not each.is_meta for each in tensors), (
        f"{func}: a tensor lost its data"
    )
    is_there = any(isinstance(each, OnGpu) for each in tensors)
    if is_there:
        crossing = tree_leaves(args[1]) if func.overloadpacket in _CROSSING else []
        here = [
            each for each in tensors if each.is_cpu and each.dim() and not any(each is x for x in crossing)
        ]
        if here and func.overloadpacket is not aten.copy_:
            raise RuntimeError(f"{func}: expected all tensors to be on the same device")
    stays = kwargs["device"] == META if kwargs.get("device") else is_there
    plain, named = tree_map_only(OnGpu, lambda each: each.held, (args, kwargs))
    result = func(*plain, **(named | {"device": CPU} if named.get("device") == META else named))
    if not stays or (func.overloadpacket is aten.copy_ and args[0].is_cpu):
        return result
    result = tree_map_only(torch.Tensor, OnGpu, result)
    return return_and_correct_aliasing(func, args, kwargs, result) if is_there else result


class _Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = _run(func, args, kwargs or {})
        self.counts[func.overloadpacket] += isinstance(result, OnGpu)
        return result


def _is_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class _Calls(TorchFunctionMode):
    """What torch settles before any operation: devices, generators, and tensors made from Python's values."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        if func is not torch.device:
            args = [META if _is_cuda(each) else each for each in args]
        kwargs = {name: META if _is_cuda(each) else each for name, each in (kwargs or {}).items()}
        is_there = kwargs.get("device", args[0].device if args and torch.is_tensor(args[0]) else CPU) == META
        if generator := kwargs.get("generator"):
            if isinstance(generator, _Generator) != is_there:
                raise RuntimeError(f"{func.__name__}: the generator is on another device")
            kwargs["generator"] = None if is_there else generator
        if is_there and func in (torch.tensor, torch.as_tensor, torch.Tensor.new_tensor):
            return func(*args, **kwargs | {"device": CPU}).to(META)
        if is_there and func in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            places = args[1] if isinstance(args[1], tuple) else (args[1],)
            args[1] = tuple(torch.tensor(x) if isinstance(x, list | np.ndarray) else x for x in places)
            args[2:] = [x if torch.is_tensor(x) else torch.tensor(x, dtype=args[0].dtype) for x in args[2:]]
        return func(*args, **kwargs)


@contextmanager
def stand_in_gpu():
    """Within it `cuda` names the stand-in. It yields how often each operation has run there."""
    with pytest.MonkeyPatch.context() as patch, _Calls(), _Operations() as operations:
        patch.setattr(torch.cuda, "device_count", lambda: 1)
        patch.setattr(torch.cuda, "default_generators", [_Generator()])
        patch.setattr(torch.cuda, "get_rng_state", lambda device: None)
        patch.setattr(torch.cuda, "set_rng_state", lambda state, device: None)
        patch.setattr(
            sys.modules["torch.optim.optimizer"],
            "_get_fused_kernels_supported_devices",
            lambda: ["cpu", "meta"],
        )
        yield operations.counts
