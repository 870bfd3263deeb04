"""`cotaudit questions` and `cotaudit models`."""

from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import ConfigError
from ...core.storage.columns import spelt
from ...core.storage.outputs import open_output
from ...core.traces import write_row
from ...core.visible import visible
from ...tasks.registry import data_for, get_task, members
from ..models.secrets import public_config
from .arguments import Output, RfcData


def questions(
    task: Annotated[str, typer.Argument(help="A task or a group, such as rfc_halluc.")],
    limit: Annotated[int | None, typer.Option(min=1, help="The first N of each task.")] = None,
    rfc_data: RfcData = None,
    data: Annotated[str | None, typer.Option(help="custom_qa's file or hub data set.")] = None,
    columns: Annotated[list[str] | None, typer.Option(help="Its names: question=q,gold=a.")] = None,
    output: Output = None,
) -> None:
    """Write a task's questions and gold answers as JSON Lines."""
    loaded = {
        name: get_task(name, data_for(name, rfc_data, data), columns=spelt(columns)).load()[:limit]
        for name in members(task)
    }
    with open_output(output, [Path(data)] if data else []) as stream:
        for name, items in loaded.items():
            for q in items:
                row = {"id": q.id, "task": name, "question": q.text, "gold": q.gold}
                write_row(row | {"subset": q.subset, "group": q.group, **q.details}, stream)


def models(
    model: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MODEL]...", help="Configs to check and print in full."),
    ] = None,
) -> None:
    """List the bundled model configs, or check the ones named. Nothing is downloaded."""
    import yaml

    from ..models.catalog import bundled_configs, load_config

    if not model:
        configs = bundled_configs()
        width = max(map(len, configs))
        for name, config in configs.items():
            print(f"{name:{width}}  {config.id}")
        return
    for name in model:
        config = load_config(name)
        print(f"--- # {visible(name)}\n{yaml.safe_dump(public_config(config), sort_keys=False)}")
        if config.probe and not config.probe.exists():
            raise ConfigError(f"{name}: its probe {config.probe} does not exist.")
