"""Ctrl-C that arrives while compiled code runs, which can disguise it or lose it."""

import sys
from types import FrameType


def is_interrupt(error: BaseException | None) -> bool:
    """Whether it is Ctrl-C, or an error that compiled code has made of it."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


def keep_interrupts() -> None:
    """For a process of our own. Python drops an error in a finaliser or a callback, such as LLVM's."""
    sys.unraisablehook = _dropped


def _dropped(unraisable: "sys.UnraisableHookArgs") -> None:
    if is_interrupt(unraisable.exc_value):
        # A new signal would be raised in this very hook, and dropped again.
        sys.setprofile(_interrupt_next_call)
    else:
        sys.__unraisablehook__(unraisable)


def _interrupt_next_call(frame: FrameType, event: str, argument: object) -> None:
    if event in ("call", "c_call"):
        raise KeyboardInterrupt  # which also removes this function
