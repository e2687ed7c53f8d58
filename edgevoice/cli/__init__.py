"""The `edgevoice` command. Each subcommand is the `command` of one module, imported only when it is run."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import click

from edgevoice.errors import EdgevoiceError
from edgevoice.names import printable, suggestion

# The summaries stand here so that --help imports none of the modules.
COMMANDS = {
    "enroll": "Teach the lock a person's passphrase.",
    "access": "Set a user's hours, dates, uses and doors.",
    "run": "Listen, decide and publish: the daemon.",
    "status": "Show the running lock's state.",
    "clear-lockout": "End a lockout.",
    "pair": "Pair the lock with Home Assistant.",
    "watch": "Show decisions as they reach the broker.",
    "key": "Print the key that checks this lock's decisions.",
    "verify": "Accept or reject recordings.",
    "identify": "Rank the enrolled users for each recording.",
    "users": "List the enrolled users.",
    "remove": "Erase a person.",
    "forget": "Erase the takes that the lock has learned.",
    "history": "List recent decisions.",
    "export": "Back users up to a file.",
    "import": "Restore users from a backup.",
    "mirror": "Follow the store of a lock on another board.",
    "model": "Fetch the speaker model, or say which is in use.",
    "devices": "List microphones and speakers.",
    "doctor": "Check the installation and name each cure.",
    "inspect": "Draw why a recording passed or failed.",
    "evaluate": "Measure error rates on a folder of recordings.",
    "bench": "Measure speed and memory on this machine.",
}
REJECTED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name.replace("-", "_")
        command: click.Command = import_module(f"{__name__}.{module}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}{suggestion(args[0], COMMANDS) or '.'}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> None:
        # Click would give both of these status 1, which means a rejection.
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except (KeyboardInterrupt, click.Abort):
            _fail("interrupted", INTERRUPTED)
        except BrokenPipeError:
            _discard_output()
            sys.exit(BAD_INPUT)


@click.group(cls=_LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="edgevoice", message="%(prog)s %(version)s")
def edgevoice() -> None:
    """An offline voice lock.

    Exit status: 0 success, 1 a rejection or failed check, 2 bad usage or input.
    """


def main(args: Sequence[str] | None = None) -> NoReturn:
    # The matrices are small, so more BLAS threads would only spin. BLAS reads these as numpy loads.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    try:
        edgevoice.main(args, prog_name="edgevoice")
    except EdgevoiceError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"{place}{error.strerror or error}", BAD_INPUT)


def warn(message: str) -> None:
    """One line on stderr."""
    click.echo(f"edgevoice: {printable(message)}", err=True)


def _fail(message: str, status: int) -> NoReturn:
    warn(message)
    try:
        sys.stdout.flush()
    except OSError:
        _discard_output()
    sys.exit(status)


def _discard_output() -> None:
    """Python flushes stdout once more at exit, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
