"""The commands solve, convert and list."""

import typer

app = typer.Typer()
