"""The `faircf` command. Each command's module is imported only when it is run."""

import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from textwrap import indent
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from faircf import __version__
from faircf._util.startup import allow_forking, collect_rarely
from faircf.errors import DivergedError, InputError
from studies.core.errors import StudyError
from studies.core.interrupts import is_interrupt, keep_interrupts
from tracking.urls import StoreError, without_passwords

# name -> what it does. The command is the `app` in studies/commands/NAME.py.
COMMANDS = {
    "pareto": "Run a study or take it further, and recommend a point of its front.",
    "news": "Run a study of fairness to providers, or take it further.",
    "choose": "Pick an operating point, and say what it gives up and gains.",
    "compare": "Set studies side by side, with their seeds pooled: a table, and a plot of their fronts.",
    "report": "Write a study's report: one HTML file that works offline.",
    "register": "Put the chosen model in the MLflow registry.",
    "recommend": "Give the top K from the chosen model, by your own ids.",
    "export": "Write the chosen model's vectors as Parquet, CSV or npy.",
    "update": "Refit or repair on new data, and move the alias only if the chosen bounds hold.",
    "purge": "Remove forgotten users from older versions, and from the study's files.",
    "train": "Train, audit and log one setting.",
    "audit": "Audit a run or anyone's embeddings, and give a verdict on each attack.",
    "repair": "Make a model from elsewhere fair, and leave its item vectors as they are.",
    "reproduce": "Measure the papers' tables and figures, published beside measured.",
    "data": "Say what was read: counts, group sizes, what was dropped and why.",
    "ui": "Start the MLflow UI for this folder, and print the link to the front.",
}
# What a command's --help opens with, by name. The first is for `faircf --help`. Each line can be pasted.
_EXAMPLES = {
    "": """
faircf pareto --dataset demo        # a study on synthetic data
faircf choose --max-auc 0.55        # pick a point of its front
faircf register --alias champion    # put that model in MLflow's registry""",
    "pareto": """
faircf pareto --dataset demo
faircf pareto --ratings ratings.csv --users users.csv --attribute gender
faircf pareto --name demo-lrgccf-gender --trials 60
faircf pareto --dataset ml100k --method faircf,kernel --seed 0,1,2""",
    "news": """
faircf news --dataset demo
faircf news --items items.csv --clicks clicks.csv --method all
faircf news --name demo-nrms-providers --trials 60""",
    "choose": """
faircf choose --max-auc 0.55        # the most accurate that leaks no more
faircf choose --max-rmse-loss 1%    # the fairest within 1 % of the base
faircf choose NAME --trial 7""",
    "compare": """
faircf compare    # every study in this folder
faircf compare A B --levels 0.53,0.6 --against kernel
faircf compare --format latex --plot fronts.pdf > table.tex""",
}
_KEPT = "Finished trials are kept, and the same command goes on from them."


def build_app(arguments: Sequence[str] = ()) -> App:
    app = App(
        name="faircf",
        help=_help(
            "", "How much accuracy does fairness cost on your data, and which recommender should you ship?"
        ),
        version=__version__,
        suppress_keyboard_interrupt=False,
        help_format="plaintext",
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
    )
    # The two papers read different data, so `reproduce` has other flags for each.
    news = "--paper=profairrec" in arguments or ("--paper", "profairrec") in pairwise(arguments)
    for order, (name, does) in enumerate(COMMANDS.items()):
        its_app = "news_app" if news and name == "reproduce" else "app"
        app.command(f"studies.commands.{name}:{its_app}", name=name, help=_help(name, does), sort_key=order)
    return app


def _help(name: str, does: str) -> str:
    return f"{does}\n\nFor example:\n{indent(_EXAMPLES[name], '  ')}" if name in _EXAMPLES else does


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status: 2 for bad input, 1 for any other failure."""
    kept = f" {_KEPT}" if arguments and arguments[0] in ("pareto", "news", "reproduce") else ""
    try:
        app = build_app(arguments)
        status = app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
    except (InputError, CycloptsError) as error:
        return _fail(str(error), 2)
    except (StudyError, DivergedError) as error:
        return _fail(str(error))
    except StoreError as error:
        return _fail(f"{error}\n{kept.strip()}".strip())
    except MemoryError:
        return _fail(f"Out of memory. Use a larger machine, or a sample of the users.{kept}")
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        return _fail(f"{error}." + (f" Make room on the disk.{kept}" if full else ""))
    except (KeyboardInterrupt, Exception) as error:
        if not is_interrupt(error):
            raise
        return _fail(f"Interrupted.{kept}")
    return int(status or 0)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    # A job scheduler's SIGTERM should end a study as tidily as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    keep_interrupts()
    collect_rarely()
    # So that --method module:Class finds a file in the working folder. It comes last, and hides nothing.
    sys.path.append(str(Path.cwd()))
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr has it: such a terminal may lack β
    arguments = sys.argv[1:] if arguments is None else arguments
    if "pareto" in arguments[:1]:  # the others may have run a model before they need workers
        allow_forking()
    status = run(arguments)
    gc.freeze()  # Python would spend seconds on collecting torch and MLflow as it exits
    sys.exit(status)


def _fail(message: str, status: int = 1) -> int:
    print(f"faircf: {without_passwords(message)}", file=sys.stderr)
    return status
