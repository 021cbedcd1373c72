"""The command's flags, their help and their shell completion."""

import os
from collections.abc import Callable
from typing import Annotated, Any

import typer

from tfleaklint.catalogue import RULES
from tfleaklint.cli.arguments import COMPLETION_VARIABLE
from tfleaklint.settings.schema import FORMATS


def _complete_rules(incomplete: str) -> list[tuple[str, str]]:
    typed, comma, last = incomplete.rpartition(",")
    words = [(code, rule.name) for code, rule in RULES.items()] + [(rule.name, code) for code, rule in RULES.items()]
    return [(typed + comma + word, hint) for word, hint in [*words, ("ALL", "every rule")] if word.startswith(last)]


def _complete_formats(incomplete: str) -> list[str]:
    return [name for name in FORMATS if name.startswith(incomplete)]


def _panel(title: str) -> Callable[..., Any]:
    def option(names: str, metavar: str | None, help: str, complete: Callable[..., Any] | None = None) -> Any:
        return typer.Option(
            *names.split(),
            metavar=metavar or "",  # Typer would show a switch's type.
            help=help,
            autocompletion=complete,
            rich_help_panel=title,
            show_default=False,
        )

    return option


_rules, _files, _output, _fixes, _proof, _baselines, _other = map(
    _panel, ("Rules", "Files", "Output", "Fixes", "Confirmation", "Baselines", "Other")
)
Text = str | None
Texts = list[str] | None

app = typer.Typer(pretty_exceptions_enable=False)


# Values stay text here: `settings.schema` checks them, just as it checks those of pyproject.toml.
@app.command(context_settings={"help_option_names": ["-h", "--help"]})
def tfleaklint(
    context: typer.Context,
    paths: Annotated[
        Texts,
        typer.Argument(metavar="PATH", help='Files, folders or notebooks; "-" is standard input. Default: "."'),
    ] = None,
    select: Annotated[
        Texts, _rules("--select", "RULES", "Only these codes, prefixes or names, with commas; or ALL.", _complete_rules)
    ] = None,
    extend_select: Annotated[Texts, _rules("--extend-select", "RULES", "These rules too.", _complete_rules)] = None,
    ignore: Annotated[Texts, _rules("--ignore", "RULES", "Not these rules.", _complete_rules)] = None,
    tf_version: Annotated[
        Text, _rules("--tf-version", "VERSION", "The release that you run, which decides what leaks.")
    ] = None,
    explain: Annotated[
        Text, _rules("--explain", "CODE", "Print a rule's page; a prefix or ALL lists rules.", _complete_rules)
    ] = None,
    exclude: Annotated[Texts, _files("--exclude", "PATTERNS", "Skip these, in place of the default list.")] = None,
    extend_exclude: Annotated[Texts, _files("--extend-exclude", "PATTERNS", "Skip these too.")] = None,
    force_exclude: Annotated[
        bool | None, _files("--force-exclude/--no-force-exclude", None, "Apply excludes to named paths too.")
    ] = None,
    respect_gitignore: Annotated[
        bool | None, _files("--respect-gitignore/--no-respect-gitignore", None, "Skip what git ignores (the default).")
    ] = None,
    with_callers: Annotated[
        bool | None, _files("--with-callers", None, "Also report other files' loops that lead into these files.")
    ] = None,
    stdin_filename: Annotated[Text, _files("--stdin-filename", "PATH", "The path that standard input has.")] = None,
    output_format: Annotated[
        Text,
        _output(
            "--output-format",
            "FORMAT",
            f"{', '.join(FORMATS)}. Default: full on a terminal, concise otherwise.",
            _complete_formats,
        ),
    ] = None,
    statistics: Annotated[bool | None, _output("--statistics", None, "Count the findings by rule.")] = None,
    exit_zero: Annotated[bool | None, _output("--exit-zero", None, "Exit with 0 even if findings remain.")] = None,
    quiet: Annotated[bool | None, _output("--quiet -q", None, "No progress and no summary.")] = None,
    fix: Annotated[bool | None, _fixes("--fix", None, "Apply the fixes that cannot change a result.")] = None,
    diff: Annotated[bool | None, _fixes("--diff", None, "Show the fixes as a diff, and write nothing.")] = None,
    unsafe_fixes: Annotated[
        bool | None, _fixes("--unsafe-fixes/--no-unsafe-fixes", None, "Include fixes that rest on an assumption.")
    ] = None,
    confirm: Annotated[
        bool | None,
        _proof(
            "--confirm",
            None,
            "RUN the program, with your rights, to measure what grows. It may write its checkpoints and logs as usual.",
        ),
    ] = None,
    run: Annotated[
        Text, _proof("--run", "'COMMAND ARG...'", "A script, '-m MODULE' or any command. Default: each flagged script.")
    ] = None,
    python: Annotated[
        Text, _proof("--python", "EXE", "The interpreter that has TensorFlow. Default: the active environment's.")
    ] = None,
    timeout: Annotated[Text, _proof("--timeout", "SECONDS", "Stop the program after this long. Default: 120.")] = None,
    no_stop: Annotated[
        bool | None, _proof("--no-stop", None, "Watch the program to its end, or until Ctrl-C, with no time limit.")
    ] = None,
    plot: Annotated[Text, _proof("--plot", "FILE.svg", "Draw memory and time by turn.")] = None,
    baseline: Annotated[Text, _baselines("--baseline", "FILE", "Report only what this file does not list.")] = None,
    update_baseline: Annotated[
        bool | None, _baselines("--update-baseline", None, "Record the present findings in the baseline.")
    ] = None,
    no_baseline: Annotated[bool | None, _baselines("--no-baseline", None, "Disregard the baseline setting.")] = None,
    config: Annotated[Text, _other("--config", "FILE", "Read the settings from this TOML file.")] = None,
    isolated: Annotated[bool | None, _other("--isolated", None, "Read no settings file.")] = None,
    no_cache: Annotated[bool | None, _other("--no-cache", None, "Neither read nor write the cache.")] = None,
    jobs: Annotated[Text, _other("--jobs -j", "N", "How many processes to use. Default: one for each core.")] = None,
    version: Annotated[bool | None, _other("--version -V", None, "Print the version.")] = None,
) -> None:
    """Find, fix and prove the leaks that make TensorFlow programs slower and fatter as they run.

    Exits with 0 if no error or warning remains, 1 if one does, and 2 if the check could not be done.
    """
    context.obj.update(context.params)


def parse_flags(argv: list[str]) -> dict[str, Any]:
    """What the user typed, by parameter name. Exits after help, completion or a wrong flag."""
    command = typer.main.get_command(app)
    values = _parse_only(command, argv)
    if values is None:
        values = {}
        try:
            # Given no list, typer would expand wildcards on Windows, in the values of options too.
            command.main(argv, prog_name="tfleaklint", obj=values)
        except SystemExit:
            if not values:
                raise
    return {name: value for name, value in values.items() if _was_given(value)}


def _parse_only(command: Any, argv: list[str]) -> dict[str, Any] | None:
    """Run typer's parser without its value conversion, which imports pydantic and takes longer than a short run.

    None if typer has more to do: help, completion, or an error to word.
    """
    if COMPLETION_VARIABLE in os.environ:
        return None
    try:
        values, _, _ = command.make_parser(typer.Context(command, **command.context_settings)).parse_args(list(argv))
    except Exception:  # The class of a parse error is private to typer, and the full parse raises it again.
        return None
    return dict(values) if values.keys() <= tfleaklint.__annotations__.keys() else None


def _was_given(value: object) -> bool:
    return isinstance(value, str | bool) or (isinstance(value, list | tuple) and bool(value))
