"""The ``dpcr`` command. Each subcommand imports what it needs, so that start-up is quick."""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from dpcr.errors import InputError


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # argparse would take the values -1e-3 and -1,2 for options.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _list(arguments: argparse.Namespace) -> None:
    from dpcr.book.chapters import listing

    print(listing(arguments.chapter))


def _run(arguments: argparse.Namespace) -> None:
    from dpcr.book.run import run

    print(run(arguments.chapter, arguments.parameter, arguments.out))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="dpcr", description="De-floored principal component regression.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    about = "list the chapters, or one chapter's parameters and defaults"
    command = commands.add_parser("list", help=about, description=about)
    command.add_argument("chapter", metavar="CHAPTER", nargs="?")
    command.set_defaults(action=_list)

    about = "rerun a chapter, and save its page, notebook, figures and tables"
    command = commands.add_parser("run", help=about, description=about)
    command.add_argument("chapter", metavar="CHAPTER", help="a name from dpcr list")
    command.add_argument(
        "-p",
        "--parameter",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter; write a list as 2,3 or '[2, 3]'",
    )
    command.add_argument("--out", metavar="DIR", type=Path, required=True, help="results folder")
    command.set_defaults(action=_run)

    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    arguments = _parser().parse_args(argv)
    try:
        arguments.action(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _fail("the output was closed early", 141)
    except InputError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return 0


def _fail(message: str, status: int = 1) -> int:
    print("dpcr:", *message.splitlines(), file=sys.stderr)
    return status
