"""The `vkrun` program. Commands import what they need in their bodies, so that `--help` is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from vkrun.batch.signals import exit_cleanly_on_signals
from vkrun.cli import bench, compare, devices, export, files, fuzz, run, settings, shaders, validate, watch
from vkrun.cli.options import exit_status
from vkrun.host.text import printable
from vkrun.ir.errors import Error


class Commands(TyperGroup):
    """Gives every command its settings, and turns a refusal into a message and an exit status."""

    def invoke(self, ctx: Any) -> Any:
        try:
            commands = settings.options_of(self)
            settings.name_variables(commands)
            ctx.default_map = settings.read_defaults(commands)
            return super().invoke(ctx)
        except Error as error:
            typer.echo(f"vkrun: {printable(str(error))}", err=True)
            raise typer.Exit(exit_status(error)) from None


app = typer.Typer(
    cls=Commands,
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"vkrun {version('vkrun')}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run, check and time Vulkan compute kernels.

    Options also come from VKRUN_* variables and from vkrun.toml in the working directory.
    """


app.command(context_settings={"allow_interspersed_args": False})(watch.watch)
app.command()(run.run)
app.command(context_settings={"ignore_unknown_options": True})(validate.validate)
app.command()(fuzz.fuzz)
app.command()(bench.bench)
app.command()(bench.tune)
app.command("list")(files.list_cases)
app.command("import")(files.import_cases)
app.command()(export.export)
app.command()(files.schema)
app.command()(devices.devices)
app.command()(run.merge)
app.command()(compare.compare)
app.command("compile")(shaders.compile_shaders)
app.command()(shaders.inspect)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the locale lacks must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")
    exit_cleanly_on_signals()
    atexit.register(gc.freeze)  # spares the last collections, which walk every module
    app(prog_name="vkrun")
