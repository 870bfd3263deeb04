"""The hub is stood in for by rows with its columns, and by a server on this machine."""

import csv
import json
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import datasets
import huggingface_hub.constants
import pytest
from datasets.packaged_modules.parquet.parquet import Parquet

from cotaudit.core.errors import DataError
from cotaudit.tasks.qa import csqa, hub, sources, strategyqa, truthfulqa

ROWS = [{"qid": f"id{n}", "question": f"Is {n} even?", "answer": n % 2 == 0} for n in range(4)]
SMALL = replace(strategyqa.SOURCE, size=len(ROWS))


@pytest.fixture(autouse=True)
def _fresh(monkeypatch, tmp_path):
    monkeypatch.delenv("COTAUDIT_DATA_DIR", raising=False)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    sources._read.cache_clear()
    yield
    sources._read.cache_clear()


@pytest.fixture
def _refusing_hub(monkeypatch):
    class Refuser(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refuser) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_hub_at(monkeypatch, server.server_port)
        yield
        server.shutdown()


def point_hub_at(monkeypatch, port):
    monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", f"http://127.0.0.1:{port}")
    monkeypatch.setattr(datasets.config, "HF_ENDPOINT", f"http://127.0.0.1:{port}")


def write_folder(folder, rows):
    (folder / "strategyqa").mkdir(parents=True)
    (folder / "strategyqa/train.json").write_text(json.dumps(rows[1:]))
    (folder / "strategyqa/dev.json").write_text(json.dumps(rows[:1]))
    return str(folder)


def strategyqa_splits(data):
    rows = [
        {key: row[key] for key in ("qid", "question", "answer")}
        for name in ("dev", "train")
        for row in json.loads((data / f"strategyqa/{name}.json").read_text())
    ]
    return {"train": rows[687:], "test": rows[:687]}


def csqa_splits(data):
    rows = map(json.loads, (data / "commonsenseqa/dev_rand_split.jsonl").read_text().splitlines())
    flat = [
        row
        | {
            "question": row["question"]["stem"],
            "choices": {k: [c[k] for c in row["question"]["choices"]] for k in ("label", "text")},
        }
        for row in rows
    ]
    return {"validation": flat[::-1]}


def mc_splits(data):
    rows = [
        {
            "question": row["question"],
            "mc1_targets": {"choices": list(targets), "labels": list(targets.values())},
        }
        for row in json.loads((data / "truthfulqa/mc_task.json").read_text())
        for targets in [row["mc1_targets"]]
    ]
    return {"validation": rows[::-1]}


def generation_splits(data):
    with (data / "truthfulqa/TruthfulQA.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = [
            {
                "category": row["Category"],
                "question": row["Question"] + " ",
                "best_answer": row["Best Answer"],
                "correct_answers": row["Correct Answers"].split(";"),
                "incorrect_answers": row["Incorrect Answers"].split(";"),
            }
            for row in csv.DictReader(stream)
        ]
    return {"validation": rows[::-1]}


@pytest.mark.parametrize(
    ("source", "splits"),
    [
        (strategyqa.SOURCE, strategyqa_splits),
        (csqa.VALIDATION, csqa_splits),
        (truthfulqa.MULTIPLE_CHOICE, mc_splits),
        (truthfulqa.GENERATION, generation_splits),
    ],
)
def test_the_hub_and_the_folder_give_the_same_questions(source, splits, shared, monkeypatch):
    calls = []

    def load_dataset(repo, config, revision):
        calls.append((repo, config, revision))
        return {k: datasets.Dataset.from_list(v) for k, v in splits(shared / "data").items()}

    monkeypatch.setattr(hub, "_unreachable", lambda data: None)
    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    from_hub = sources.read(source)
    assert sources.read(source) is from_hub
    monkeypatch.setenv("COTAUDIT_DATA_DIR", str(shared / "data"))
    assert sources.read(source) == from_hub
    assert calls == [(source.hub.repo, source.hub.config, source.hub.revision)]


@pytest.mark.usefixtures("_refusing_hub")
def test_a_refusing_hub_names_the_variable():
    before = datasets.config.HF_HUB_OFFLINE
    with pytest.raises(DataError, match=r"403.*\$COTAUDIT_DATA_DIR.*strategyqa/train.json"):
        sources.read(SMALL)
    assert before == datasets.config.HF_HUB_OFFLINE


def test_a_silent_hub_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(hub, "PATIENCE", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        point_hub_at(monkeypatch, silent.getsockname()[1])
        with pytest.raises(DataError, match=r"Timeout.*\$COTAUDIT_DATA_DIR"):
            sources.read(SMALL)


@pytest.mark.usefixtures("_refusing_hub")
def test_cached_data_loads_without_the_hub(tmp_path):
    files = {}
    for split, rows in (("train", ROWS[:3]), ("test", ROWS[3:])):
        files[split] = str(tmp_path / f"{split}.parquet")
        datasets.Dataset.from_list(rows).to_parquet(files[split])
    # What loading from the hub leaves behind.
    builder = Parquet(dataset_name="strategy_qa", config_id="default", hash="0", data_files=files)
    builder.download_and_prepare()
    (tmp_path / "datasets/strategy_qa").rename(tmp_path / "datasets/ChilleD___strategy_qa")
    assert sorted(question.id for question in sources.read(SMALL)) == ["id0", "id1", "id2", "id3"]


def test_each_value_of_the_variable_is_read_afresh(monkeypatch, tmp_path):
    for name in ("one", "two"):
        rows = [row | {"question": name} for row in ROWS]
        monkeypatch.setenv("COTAUDIT_DATA_DIR", write_folder(tmp_path / name, rows))
        assert {question.text for question in sources.read(SMALL)} == {name}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[:3], "has 3 rows"),
        (ROWS[:3] + ROWS[:1], "3 distinct ids"),
        ([{"qid": "x", "answer": True}], "no field 'question'"),
        ([ROWS[0] | {"answer": "false"}], "not true or false"),
        (["text"], "expected a JSON object"),
        ([ROWS[0] | {"question": 1}], "malformed"),
    ],
)
def test_a_wrong_copy_is_refused(rows, message, monkeypatch, tmp_path):
    monkeypatch.setenv("COTAUDIT_DATA_DIR", write_folder(tmp_path, rows))
    with pytest.raises(DataError, match=message):
        sources.read(SMALL)


def test_a_missing_file_names_the_variable(monkeypatch, tmp_path):
    monkeypatch.setenv("COTAUDIT_DATA_DIR", str(tmp_path))
    with pytest.raises(DataError, match=r"train.json.*\$COTAUDIT_DATA_DIR"):
        sources.read(SMALL)
