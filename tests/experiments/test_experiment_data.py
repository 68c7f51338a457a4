"""The server and the import."""

import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from written_runs import hits, write_run

import cogrel
from cogrel.experiments.api import simulate_experiment
from cogrel.experiments.folder import Experiment
from cogrel.experiments.server import create_app, listening

STORED = Path(__file__).parents[1] / "data" / "stored" / "1" / "experiment"
TRIALS = list(cogrel.trials("sd", n=4))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported") / "e"
    cogrel.export_experiment("sd", out=folder, n=4, practice=2, practice_blocks=1, test_families="original")
    return folder


@pytest.fixture
def experiment(exported, write):
    return Experiment.open(Path(shutil.copytree(exported, "e")))


def client_of(experiment):
    return create_app(experiment, trusted_hosts=["localhost"]).test_client()


def start(experiment, number=1, /, **changes):
    about = {
        "session": f"{number:a<32}",
        "format": "cogrel-session",
        "format_version": 1,
    }
    details = {"code": f"p{number}", "group": "", "age": None, "list": None, "simulated": True}
    return about | {"experiment": experiment.key} | details | changes


def answers(begun, correct, **changes):
    return [
        {
            "session": begun["session"],
            "order": k,
            "part": 0,
            "id": trial.id,
            "response": trial.label ^ (not right),
        }
        | {"rt": 500.0 + 100 * k, "input": "touch", "width": 600, "interrupted": False}
        | changes
        for k, (trial, right) in enumerate(zip(TRIALS, correct, strict=False))
    ]


def post(client, begun, responses=()):
    return client.post("/responses", json={"start": begun, "responses": list(responses)})


def save(name, *records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def test_resending_restarting_and_a_torn_line_count_nothing_twice(experiment):
    client, begun = client_of(experiment), start(experiment)
    given = answers(begun, [1, 0, 1, 1])
    with ThreadPoolExecutor(4) as pool:
        replies = list(
            pool.map(lambda k: post(client.application.test_client(), begun, given[: k % 3]), range(12))
        )
    assert {reply.status_code for reply in replies} == {200}
    (file,) = Path("e/data").glob("*.jsonl")
    with file.open("a") as torn:
        torn.write(json.dumps(given[2])[:40])
    post(client_of(experiment), begun, [*answers(begun, [0, 1]), *given[2:]])
    assert [json.loads(line) for line in file.read_text().splitlines()] == [begun | {"list": 0}, *given]


def test_lists_take_turns_within_each_group(experiment):
    client = client_of(experiment)
    lists = [
        post(client, start(experiment, k, group=group)).json["list"] for k, group in enumerate("aabAaba")
    ]
    assert lists == [0, 1, 0, 2, 3, 1, 0]
    assert post(client, start(experiment, 9, code="P1")).status_code == 409
    assert post(client, start(experiment, 1, group="other")).status_code == 409


def test_only_the_sites_own_files_are_served(experiment):
    post(client_of(experiment), start(experiment))
    (data,) = Path("e/data").glob("*.jsonl")
    Path("e/site/link.js").symlink_to(data.resolve())
    shutil.copy(data, "e/site")
    client = client_of(experiment)
    for path in ("/", "/trials.js", "/server.js"):
        with client.get(path) as reply:
            assert reply.status_code == 200
    hidden = ["experiment.json", "text.yaml", f"data/{data.name}"]
    for path in [
        *hidden,
        *(f"{up}{name}" for name in hidden for up in ("../", "..%2f")),
        "link.js",
        data.name,
        "responses",
    ]:
        assert client.get(f"/{path}").status_code in (404, 405), path
    assert client.get("/", headers={"Host": "another.invalid"}).status_code == 400


@pytest.mark.parametrize(
    ("of_start", "of_response"),
    [
        ({"email": "a"}, {}),
        ({"code": " "}, {}),
        ({"code": "a\nb"}, {}),
        ({"code": "\ud800"}, {}),
        ({"group": "g" * 65}, {}),
        ({"age": float("nan")}, {}),
        ({"list": 4}, {}),
        ({"session": "../../x"}, {}),
        ({"experiment": "0" * 64}, {}),
        ({}, {"id": "test-0000000000-0"}),
        ({}, {"part": -1}),
        ({}, {"response": 2}),
        ({}, {"response": True}),
        ({}, {"rt": -1}),
        ({}, {"session": "b" * 32}),
        ({}, {"user_agent": "x"}),
    ],
)
def test_what_is_sent_is_checked(experiment, of_start, of_response):
    begun = start(experiment, **of_start)
    reply = post(client_of(experiment), begun, answers(begun, [1], **of_response))
    assert reply.status_code == 400 and reply.json["error"] and not list(Path("e").glob("data/*"))


def test_what_is_sent_is_limited(experiment, monkeypatch):
    client, begun = client_of(experiment), start(experiment)
    assert post(client, begun, answers(begun, [1]) * 1000).status_code == 413
    assert client.post("/responses", data=json.dumps({"start": begun, "responses": []})).status_code == 415
    for body in ("[" * 30_000, "{", "[]", '{"start": 1, "responses": []}'):
        assert client.post("/responses", data=body, content_type="application/json").status_code == 400
    monkeypatch.setattr("cogrel.experiments.server.MOST_SESSIONS", 1)
    assert [post(client, start(experiment, k)).status_code for k in (1, 2, 1)] == [200, 429, 200]


def test_one_server_to_a_folder_and_a_port(experiment, shell):
    with listening(experiment, "127.0.0.1", 0) as (_, address):
        assert address.startswith("http://127.0.0.1:")
        assert "being served already" in shell("experiment serve e --port 0", 2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in shell(f"experiment serve e --port {taken.getsockname()[1]}", 2).stderr


def test_import_joins_by_id_grows_and_never_shrinks(experiment, shell):
    one = start(experiment, code="=cmd|../x", group="Adults", age=30, simulated=False, list=0)
    two = start(experiment, 2, group="adults", list=1)
    first, second = answers(one, [0, 1, 1, 1]), answers(two, [1, 0])
    save("part.jsonl", one, first[3], first[1])
    save("jatos.txt", one, two, *second[::-1], *first, one, *first[:2])
    for name, n in (("part.jsonl", 2), ("jatos.txt", 4), ("part.jsonl", 4)):
        shell(f"experiment import e {name} --out r")
        cube = cogrel.load_participants("r")
        assert cube["n_trials"].sel(participant=one["code"]).item() == n
    assert cube["participant"].values.tolist() == [one["code"], "p2 (simulated)"]
    assert cube["n_correct"].values.ravel().tolist() == [3, 1]
    assert cube["median_rt"].values.ravel().tolist() == [650, 550]
    assert cube["group"].values.tolist() == ["Adults"] * 2 and cube["simulated"].values.tolist() == [
        False,
        True,
    ]
    own = cogrel.load_responses("r", model=one["code"])
    assert dict(zip(own["id"], own["correct"], strict=True)) == {t.id: t.index > 0 for t in TRIALS}
    for table in ("r/results.csv", "r/participants/trials.csv"):
        assert pd.read_csv(table).iloc[0, 0] == "'=cmd|../x"
    assert pd.read_csv("r/results.csv")["kind"].tolist() == ["participant"] * 2


def test_refusals_give_the_reason_and_store_nothing(experiment, shell):
    good, again = start(experiment), start(experiment, 2, code="P1")
    save("good.jsonl", good, *answers(good, [1]))
    for records, cause in [
        ([start(experiment, 2, experiment="0" * 64)], "bad.jsonl:1: p2 (simulated) took another version"),
        ([again, *answers(again, [1], id="test-0123456789-0")], "bad.jsonl:2: This experiment has no trial"),
        ([again, *answers(again, [1])], "has two sessions of sd"),
        (answers(again, [1]), "no first line"),
        ([start(experiment, 2, format_version=2)], "Upgrade cogrel"),
        ([[1, 2]], "is not a line of an experiment's data"),
    ]:
        save("bad.jsonl", *records)
        assert cause in shell("experiment import e good.jsonl bad.jsonl --out r", 2).stderr
    assert "holds no data" in shell("experiment import e --out r", 2).stderr
    assert not Path("r").exists()
    write_run("r", "net", {"original": (hits(1), {"test_stimuli_key": "0123456789"})})
    refusal = shell("experiment import e good.jsonl --out r", 2).stderr
    assert "net met another version of the stimuli of sd, original" in refusal
    assert not Path("r/participants").exists()


def test_a_preference_has_shares_and_no_accuracy(shell):
    shell("experiment export object-match -n 4 --practice 2 --practice-blocks 1 --out e")
    cogrel.import_experiment("e", simulate_experiment("e", n=1, accuracy=0), out="r")
    cube = cogrel.load_participants("r").squeeze()
    assert cube["share"].sel(condition="object-match", choice="object-match") == 1
    assert cube["accuracy"].isnull().values.tolist() == [False, True]
    groups = cogrel.compare("r").tables["groups"]
    assert groups[["measure", "mean"]].values.tolist() == [["accuracy", 0], ["share of relational", 0]]


def test_what_the_first_release_stored_still_opens(write):
    shutil.copytree(STORED, Path(), dirs_exist_ok=True)
    cogrel.import_experiment("exported", "exported/simulated", out="again")
    stored, again = cogrel.load_participants("results"), cogrel.load_participants("again")
    assert stored.equals(again) and stored["n_trials"].item() == 4
    assert cogrel.load_responses("results")["correct"].sum() == stored["n_correct"].item()
    assert cogrel.compare("results").tables["groups"]["mean"].item() == stored["accuracy"].item()
    assert Experiment.open(Path("exported")).wording().lacks_consent
