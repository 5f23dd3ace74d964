"""Print diagnostics on the right stream, and end a run with the exit status for its kind of failure."""

import atexit
import errno
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from typing import TextIO

from gitops_gen.diagnostics.errors import EnvironmentFailure, Failure, Refused
from gitops_gen.diagnostics.model import Diagnostic

DEBUG_VARIABLE = "GITOPS_GEN_DEBUG"

_REFUSED = 1
_FAILED = EnvironmentFailure.status
_INTERRUPTED = 128 + signal.SIGINT


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"


def show(diagnostics: Iterable[Diagnostic], style: Format = Format.TEXT) -> None:
    """Print diagnostics: text on standard error, and the formats for machines on standard output."""
    diagnostics = list(diagnostics)
    if not diagnostics and style != Format.JSON:
        return
    from gitops_gen.report import formats

    if style == Format.TEXT:
        colour = sys.stderr.isatty() and not os.environ.get("NO_COLOR")
        sys.stderr.write(formats.as_text(diagnostics, colour))
    elif style == Format.JSON:
        sys.stdout.write(formats.as_json(diagnostics))
    else:
        sys.stdout.write(formats.as_github(diagnostics))


def say(message: str) -> None:
    print(message, file=sys.stderr)


def one_line(text: str) -> str:
    """Escape line breaks and control characters, such as a folder's name may hold."""
    if text.isprintable():
        return text
    from gitops_gen.report.formats import printable

    return printable(text)


def exit_status(run: Callable[[], int | None]) -> int:
    """Run a command, and report whatever ends it. No exception gets past this function."""
    # A compile builds large trees and hardly any cycles, so frequent garbage collection would only cost time.
    gc.set_threshold(2_000_000)
    atexit.register(gc.freeze)  # spares the collection at exit from walking those trees
    _prepare_streams()
    with _recorded_interrupts() as interrupts:
        try:
            status = _run_and_flush(run)
        except BaseException as error:  # a panic in the schema validator, which is Rust, is no Exception
            status = _INTERRUPTED if interrupts else _report(error)
    for stream in (sys.stdout, sys.stderr):
        _flush_or_discard(stream)
    return status


def _run_and_flush(run: Callable[[], int | None]) -> int:
    _require_working_folder()
    try:
        status = run() or 0
    except Refused as refusal:
        show(refusal.diagnostics)
        status = _REFUSED
    except SystemExit as stop:  # Typer ends every command this way
        if isinstance(stop.__context__, BrokenPipeError):
            return _FAILED
        status = int(stop.code or 0)
    sys.stdout.flush()
    return status


def _require_working_folder() -> None:
    try:
        os.getcwd()
    except FileNotFoundError:
        raise EnvironmentFailure("the current folder has been deleted", "change to one that exists") from None


def _report(error: BaseException) -> int:
    """Print an error, and return its exit status."""
    if isinstance(error, KeyboardInterrupt):
        return _INTERRUPTED
    if isinstance(error, BrokenPipeError):  # the reader, such as `head`, has seen enough
        return _FAILED
    failure = _as_failure(error)
    with suppress(OSError):  # standard error may be what failed
        if os.environ.get(DEBUG_VARIABLE):
            _print_traceback(error)
        _print_labelled("error: ", failure.message)
        if failure.hint:
            _print_labelled("  help: ", failure.hint)
    return failure.status


def _as_failure(error: BaseException) -> Failure:
    if isinstance(error, Failure):
        return error
    # Before Python 3.13, Path.resolve() hides a loop of symbolic links in a RuntimeError.
    if isinstance(error, RuntimeError) and getattr(error.__context__, "errno", None) == errno.ELOOP:
        error = error.__context__ or error
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        return EnvironmentFailure(one_line(f"{error.filename}: {cause}") if error.filename else cause)
    if isinstance(error, MemoryError):
        return EnvironmentFailure("out of memory")
    # The exception's own text is left out, as it may quote a password from the input.
    name = type(error).__name__
    return EnvironmentFailure(f"internal error ({name}); rerun with {DEBUG_VARIABLE}=1 to see the details")


def _print_labelled(label: str, text: str) -> None:
    """Print text after a label. Further lines get a margin, so that none can pass for a command to a CI runner."""
    from gitops_gen.secrets.text import without_credentials

    lines = without_credentials(text).split("\n")
    say(label + "\n  | ".join(one_line(line) for line in lines))


def _print_traceback(error: BaseException) -> None:
    import traceback

    from gitops_gen.secrets.text import without_credentials

    sys.stderr.write(without_credentials("".join(traceback.format_exception(error))))


def _prepare_streams() -> None:
    """Output to a closed stream is dropped, and a character that the terminal's encoding lacks is escaped."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w", errors="backslashreplace"))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _flush_or_discard(stream: TextIO) -> None:
    """Flush a stream, or point it at /dev/null. If Python's own flush at exit failed, the status would change."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _recorded_interrupts() -> Iterator[list[int]]:
    """Record each Ctrl-C, as native code that it interrupts may raise another error in place of KeyboardInterrupt."""
    interrupts: list[int] = []

    def record(number: int, frame: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    previous = signal.getsignal(signal.SIGINT)
    if previous is signal.default_int_handler:  # a shell makes a background job ignore the signal
        signal.signal(signal.SIGINT, record)
    try:
        yield interrupts
    finally:
        signal.signal(signal.SIGINT, previous)
