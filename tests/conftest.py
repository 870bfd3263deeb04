import gc
from pathlib import Path

import pytest
from hypothesis import settings

from cotaudit.core.errors import warn_once

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The frameworks are millions of objects, which the collector need not walk again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def shared():
    """The folder of public source data beside the checkout, which is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the source data in ../shared is absent")
    return folder


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    warn_once.cache_clear()
    monkeypatch.setenv("COTAUDIT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
