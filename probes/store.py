"""A probe on disk: a folder with probe.json and probe.safetensors."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ..core.engine import Engine
from ..core.errors import ConfigError, DataError
from ..core.statements import SPLITTER
from ..core.storage.decoding import read_bytes
from ..core.storage.outputs import write_whole
from .identity import Identity, identify
from .plot import sweep_svg
from .probe import Calibration, Kind, Network, Site, TrainedProbe

PROBE_VERSION = 1
RECORD, WEIGHTS, PLOT = "probe.json", "probe.safetensors", "layers.svg"
_MAX_RECORD = 50_000_000
_FITTING_SPLITTERS = (SPLITTER, "sentences-2", "sentences-1")
"""They differ only at the initial "P." and at reasoning tags, so a probe fits them all."""


class _Record(BaseModel):
    probe_version: int
    kind: Kind
    model: str
    revision: str
    splitter: str
    sites: list[tuple[int, int | None]] = Field(min_length=1)
    calibration: tuple[FiniteFloat, FiniteFloat]
    hash: str
    training: dict[str, Any]


def save_probe(probe: TrainedProbe, folder: Path) -> None:
    """The record goes last and names the weights' hash, so half a probe never loads."""
    record, weights = encode_probe(probe)
    write_whole(folder / WEIGHTS, weights)
    if sweep := probe.training.get("sweep"):
        plot = sweep_svg(sweep, probe.description["layers"], probe.identity.model)
        write_whole(folder / PLOT, plot.encode())
    write_whole(folder / RECORD, record)


def encode_probe(probe: TrainedProbe) -> tuple[bytes, bytes]:
    """Its record and its weights."""
    network = probe.network
    tensors: dict[str, Any] = {"centre": network.centre}
    for depth, (weight, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
        tensors |= {f"weight.{depth}": weight, f"bias.{depth}": bias}
    tensors = {name: np.ascontiguousarray(array, np.float32) for name, array in tensors.items()}
    tensors["seen"] = np.array(sorted(probe.seen), np.int64)
    record = {
        "probe_version": PROBE_VERSION,
        **probe.description,
        "calibration": probe.calibration,
        "training": probe.training,
        "sites": network.sites,
    }
    return (json.dumps(record, indent=1) + "\n").encode(), save(tensors)


def load_probe(path: Path) -> TrainedProbe:
    """Read a probe from its folder, or from the path of either of its files."""
    path = path.expanduser()
    folder = path.parent if path.name in (RECORD, WEIGHTS) else path
    if not (folder / RECORD).is_file():
        raise DataError(
            f"There is no probe at {path}: a probe is a folder with {RECORD} and {WEIGHTS}, "
            "which `cotaudit probe train` writes."
        )
    record = read_bytes(folder / RECORD, _MAX_RECORD)
    return decode_probe(record, (folder / WEIGHTS).read_bytes, folder)


def decode_probe(text: bytes, weights: Callable[[], bytes], folder: Path) -> TrainedProbe:
    """The record comes first, since another version may keep its weights in another way."""
    try:
        record = _record(json.loads(text), folder)
        tensors = load(weights())
        depths = range(sum(name.startswith("weight.") for name in tensors))
        network = Network(
            tuple(Site(*site) for site in record.sites),
            tensors["centre"],
            tuple(tensors[f"weight.{depth}"] for depth in depths),
            tuple(tensors[f"bias.{depth}"] for depth in depths),
        )
        seen = frozenset(tensors["seen"].tolist())
    except OSError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, RecursionError, SafetensorError) as error:
        raise _damaged(folder, f"{type(error).__name__}: {error}") from None
    probe = TrainedProbe(
        record.kind,
        network,
        Calibration(*record.calibration),
        Identity(record.model, record.revision),
        record.splitter,
        record.training,
        seen,
    )
    if probe.digest != record.hash:
        raise _damaged(folder, f"{WEIGHTS} does not match {RECORD}")
    return probe


def check_fits(probe: TrainedProbe, engine: Engine, path: Path) -> None:
    """Refuse a probe whose probabilities would mean nothing with this engine."""
    theirs, ours = probe.identity, identify(engine)
    if probe.splitter not in _FITTING_SPLITTERS:
        problem = f"with the statement splitter '{probe.splitter}', and this is '{SPLITTER}'"
    elif theirs.revision in (ours.revision, ours.adapter):
        return
    elif theirs.model != ours.model:
        problem = f"for the model '{theirs.model}', not '{ours.model}'"
    else:
        problem = f"for revision {theirs.revision} of '{theirs.model}', not {ours.revision}"
    raise ConfigError(
        f"The probe at {path} was trained {problem}. Train another with `cotaudit probe train`."
    )


def _record(fields: Any, folder: Path) -> _Record:
    version = fields.get("probe_version") if isinstance(fields, dict) else None
    if version is not None and version != PROBE_VERSION:
        raise DataError(
            f"{folder}: probe version {version!r} is not one that this cotaudit reads "
            f"({PROBE_VERSION}). Upgrade cotaudit, or train the probe again."
        )
    try:
        return _Record.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged(folder, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def _damaged(folder: Path, cause: str) -> DataError:
    return DataError(f"The probe at {folder} is damaged ({cause}). Train it again.")
