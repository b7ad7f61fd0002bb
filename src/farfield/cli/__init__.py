"""The `farfield` command. Its modules parse, call and print, and import the library late."""

import logging
import os
import sys

import typer

from farfield.cli import arrays, corpora, people, places, rooms, training
from farfield.errors import FarfieldError

app = typer.Typer(
    help="Who is speaking, and from where, when the microphones are far away.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (people, places, corpora, training):
    app.add_typer(group.app)
app.add_typer(people.speakers, name="speakers")
app.add_typer(rooms.app, name="room")
app.add_typer(arrays.app, name="array")


def main() -> None:
    """Exit status: 0 done, 1 `verify` did not accept every recording, 2 bad input."""
    logging.basicConfig(format="farfield: %(message)s")
    logging.getLogger("farfield").setLevel(logging.INFO)
    # Idle BLAS threads spin while libraries load; they should sleep, and leave the cores free.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    try:
        app(prog_name="farfield")
    except (FarfieldError, OSError) as error:
        logging.getLogger("farfield").error(" ".join(str(error).splitlines()))
        sys.exit(2)
