"""Rows of a hub data set, or a prompt explanation of why there are none."""

from dataclasses import dataclass
from threading import Lock
from typing import Any

from ...core.errors import DataError, warn_once

DATA_DIR = "COTAUDIT_DATA_DIR"
PATIENCE = 5.0
"""Seconds to wait for the hub's first reply."""

_OFFLINE_SWITCH = Lock()


class NoSplitError(DataError):
    pass


@dataclass(frozen=True)
class HubData:
    repo: str
    splits: tuple[str, ...]
    """With none, the one that is held out from training."""
    revision: str | None = None
    config: str | None = None


def hub_rows(data: HubData, remedy: str) -> list[dict[str, Any]]:
    """Every row of the splits. `remedy` is what the error offers in the hub's place."""
    fault = _unreachable(data)
    try:
        splits = _load(data, offline=fault is not None)
    except Exception as error:  # `datasets` passes on the errors of half a dozen libraries.
        raise DataError(
            f"Cannot load {data.repo} from the hub or its local cache ({fault or _brief(error)}). "
            + remedy
        ) from None
    usual = [name for name in ("test", "validation", "dev") if name in splits]
    wanted = data.splits or usual[:1] or list(splits)
    if missing := [name for name in wanted if name not in splits]:
        raise NoSplitError(f"{data.repo} has no split '{missing[0]}'. It has {', '.join(splits)}.")
    if not data.splits and len(splits) > 1:
        warn_once(f"Reading {' and '.join(wanted)} of {data.repo}. The option split names another.")
    return [row for split in wanted for row in splits[split].to_list()]


def _unreachable(data: HubData) -> str | None:
    """Ask once, briefly: `datasets` itself retries, with timeouts that may be very long."""
    from huggingface_hub import HfApi

    try:
        HfApi().dataset_info(data.repo, revision=data.revision, timeout=PATIENCE)
    except Exception as error:  # The transport's errors differ between versions.
        return _brief(error)
    return None


def _load(data: HubData, offline: bool) -> Any:
    import datasets

    # This setting is the only way to have `datasets` read its cache without asking the hub.
    with _OFFLINE_SWITCH:
        before = datasets.config.HF_HUB_OFFLINE
        datasets.config.HF_HUB_OFFLINE = before or offline
        try:
            return datasets.load_dataset(data.repo, data.config, revision=data.revision)
        finally:
            datasets.config.HF_HUB_OFFLINE = before


def _brief(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:160]}"
