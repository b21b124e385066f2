"""The commands run, tournament, study and report."""

import typer

app = typer.Typer()
