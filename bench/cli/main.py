"""Carrying out a command. Results go to standard output, and all else to standard error."""

import os
import shlex
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module

from ..core.errors import InputError, MethodError, explain, is_out_of_memory
from ..core.messages import say
from ..plugins.loading import loaded
from .arguments import parser


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a command as Ctrl-C does."""


def _terminate(*_: object) -> None:
    raise _Terminated


def _dispatch(arguments: Namespace, words: Sequence[str]) -> int:
    given = vars(arguments)
    module, _, function = given.pop("handler").partition(".")
    handler = getattr(import_module(f".{module}", __package__), function)
    given["command"] = shlex.join(["python", "-m", "bench", *words])
    with loaded(given["plugin_files"] or ()):
        return int(handler(Namespace(**given)))


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: see docs/reference.md."""
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = parser().parse_args(words)
    earlier = signal.signal(signal.SIGTERM, _terminate)
    if hasattr(sys.stdout, "reconfigure"):  # a pipe on Windows has no β
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            status = _dispatch(arguments, words)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt as stop:
        say("Stopped. Finished work is kept, and the same command resumes.")
        return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        has_failed = isinstance(error, MethodError) or is_out_of_memory(error)
        if not (has_failed or isinstance(error, InputError | OSError)):
            raise
        say(f"error: {explain(error)}")
        return 1 if has_failed else 2
    finally:
        signal.signal(signal.SIGTERM, earlier)
