import json
import os

import pytest

from cotaudit.core.storage.spool import spooled


@pytest.mark.parametrize("size", [16, 17, 63, 64, 65, 4096, 4097, 9000])
def test_a_kill_between_any_two_writes_leaves_a_row_that_is_no_json(size, tmp_path, monkeypatch):
    text = ('{"a": "' + "x" * (size - 10) + '"}\n') * (40_000 // size)
    writes = []
    with (tmp_path / "out").open("w") as target, spooled(target) as stream:
        stream.write(text)
        monkeypatch.setattr(os, "write", lambda _, data: writes.append(data) or len(data))
    assert b"".join(writes).decode() == text
    assert max(map(len, writes)) <= 4096
    for count in range(1, len(writes)):
        with pytest.raises(json.JSONDecodeError):
            json.loads(b"".join(writes[:count]).splitlines()[-1])
