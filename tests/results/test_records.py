import json
import shutil
from pathlib import Path

import pytest
from written_runs import hits, write_run

import cogrel
from cogrel.results import records

STORED = Path(__file__).parents[1] / "data"
CLASSES = {"run": records.RunRecord, "test": records.TestRecord, "participant": records.ParticipantRecord}


@pytest.mark.parametrize("kind", CLASSES)
def test_a_record_holds_all_that_its_file_does_and_adds_nothing(kind, tmp_path):
    paths = list(STORED.rglob(f"{kind}.json"))
    assert paths
    for path in paths:
        copy = Path(shutil.copy(path, tmp_path))
        CLASSES[kind].read(tmp_path).write()
        assert json.loads(copy.read_text()) == json.loads(path.read_text())


@pytest.mark.parametrize(("key", "value"), [("n_trials", "many"), ("condition", None), ("chance", [])])
def test_an_edited_record_is_refused_by_file_and_key(tmp_path, key, value):
    write_run(tmp_path, "net", {"lines": (hits(1, 4), {key: value})})
    with pytest.raises(cogrel.CogrelError, match=rf"test\.json: is damaged at '{key}'"):
        cogrel.load_results(tmp_path)
