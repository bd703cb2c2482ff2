"""The `grnm` command. Each subcommand is the function `command` in the module of its name.

Those modules import the rest of the package inside `command`, so that `--help` loads no numba.
"""

import importlib
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from grnm_gym import __version__
from grnm_gym.cli import output
from grnm_gym.cli.options import expand_setup

COMMANDS = [
    "evolve",
    "evaluate",
    "tune",
    "compare",
    "explain",
    "show",
    "reproduce",
    "generic_evolve",
    "generic_compare",
    "generic_hunt",
    "spiking_evolve",
    "spiking_evaluate",
    "list_",
    "sb3_evolve",
    "sb3_compare",
]

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
    traceback: Annotated[
        bool, typer.Option("--traceback", help="Show where an error was raised.")
    ] = False,
) -> None:
    """Evolve and judge gene regulatory networks that set a learner's parameters."""
    context.obj["traceback"] = traceback
    if version or context.invoked_subcommand is None:
        print(f"grnm-gym {__version__}" if version else context.get_help())
        raise typer.Exit


for _name in COMMANDS:
    _module = importlib.import_module(f"{__name__}.{_name}")
    app.command(_name.removesuffix("_").replace("_", "-"))(expand_setup(_module.command))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    state = {"traceback": False, "arguments": arguments}
    output.use_utf8()
    try:
        with output.logging_to_stderr():
            return app(arguments, prog_name="grnm", standalone_mode=False, obj=state) or 0
    except Exception as error:
        if state["traceback"] or not output.is_user_error(error):
            raise
        return output.report_error(error)
