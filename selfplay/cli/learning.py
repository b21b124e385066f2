"""The commands classify and reproduce."""

import typer

app = typer.Typer()
