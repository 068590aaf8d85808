"""`thresher train` and `thresher evaluate`, each for hosts and for users."""

import click

from thresher.cli.common import Group
from thresher.cli.hosts import evaluate_hosts, train_hosts
from thresher.cli.users import evaluate_users, train_users


@click.group(cls=Group, commands=[train_hosts, train_users])
def train() -> None:
    """Train a model on labelled hosts or users."""


@click.group(cls=Group, commands=[evaluate_hosts, evaluate_users])
def evaluate() -> None:
    """Measure models on labelled hosts or users."""
