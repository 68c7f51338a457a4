"""The server and the import."""

import json
import logging
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from written_runs import hits, write_run

import cogrel
from cogrel.experiments.api import simulate_experiment
from cogrel.experiments.folder import Experiment
from cogrel.experiments.server import Recorder, create_app, listening
from cogrel.results.attention import signs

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


def test_the_server_does_not_warn_of_requests_that_wait(experiment):
    with listening(experiment, "127.0.0.1", 0):
        assert not logging.getLogger("waitress.queue").isEnabledFor(logging.WARNING)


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


def people(results):
    return sorted(set(pd.read_csv(f"{results}/participants/trials.csv")["participant"]))


def session(experiment, number, /, **changes):
    begun = start(experiment, number, **{"simulated": False, "list": 0} | changes)
    return [begun, *answers(begun, [1, 0, 1, 1])]


def test_someone_who_withdrew_comes_back_by_no_route(experiment, shell):
    client, gone, other = client_of(experiment), session(experiment, 1), session(experiment, 2)
    for begun, *given in (gone, other):
        post(client, begun, given[:2])
    save("both.txt", *gone, *other)
    shutil.copy("both.txt", "forgotten.txt")
    for out in ("r", "backup", "unnamed"):
        shell(f"experiment import e both.txt --out {out}")
    assert "whose codes are: p1, p2" in shell("experiment withdraw e p01 --results r", 2).stderr
    assert not Path("e/withdrawn.json").exists()

    shell("experiment withdraw e P1 --results r --data both.txt")
    assert [json.loads(line) for line in Path("both.txt").read_text().splitlines()] == other
    assert people("r") == pd.read_csv("r/results.csv")["subject"].tolist() == ["p2"]
    for server in (client, client_of(experiment)):
        assert post(server, gone[0], gone[1:]).status_code == 410
        assert post(server, start(experiment, 3, code="p1", simulated=False)).status_code == 410
        assert server.post("/codes", json={"code": "p1", "simulated": False}).status_code == 410
        assert post(server, other[0], other[1:]).status_code == 200
    assert [path.name[:2] for path in Path("e/data").glob("*.jsonl")] == ["p2"]
    assert "since they withdrew: p1" in shell("experiment import e forgotten.txt --out r").stderr
    assert "since they withdrew: p1" in shell("experiment import e --out unnamed").stderr
    for folders, out in (("backup", "r"), ("backup r", "new"), ("r", "backup")):
        assert "since they withdrew: p1" in shell(f"merge {folders} --out {out}").stderr
    assert [people(name) for name in ("r", "unnamed", "new", "backup")] == [["p2"]] * 4
    shell("experiment withdraw e p1 --results r")


def test_a_stored_list_of_withdrawals_still_holds(experiment, shell):
    shutil.copy(STORED / "withdrawn/withdrawn.json", "e")
    save("all.txt", *session(experiment, 1, code="p07"), *session(experiment, 2), *session(experiment, 3))
    shell("experiment import e all.txt --out r")
    assert people("r") == ["p3"]


def test_a_withdrawal_spares_others_who_have_the_same_code(experiment, shell):
    shutil.copytree("e", "other-lab")
    save("ours.jsonl", *session(experiment, 1), *session(experiment, 3, code="p1", simulated=True))
    save("theirs.jsonl", *session(experiment, 2, code="p1"))
    shell("experiment import e ours.jsonl --out r")
    shell("experiment import other-lab theirs.jsonl --out theirs")
    shell("experiment withdraw e 'p1 (simulated)' --results r")
    assert people("r") == ["p1"]
    shell("experiment withdraw e p1 --results r")
    shell("merge r --out theirs")
    assert (people("r"), people("theirs")) == ([], ["p1"])


def test_a_withdrawal_during_a_save_leaves_no_file(experiment, monkeypatch):
    client, (begun, *given) = client_of(experiment), session(experiment, 1)
    post(client, begun, given[:1])
    write = Recorder._write

    def withdraw_first(*arguments):
        cogrel.withdraw_participant("e", "p1")
        write(*arguments)

    monkeypatch.setattr(Recorder, "_write", withdraw_first)
    assert post(client, begun, given).status_code == 410 and not list(Path("e/data").glob("*.jsonl"))


def test_excluding_the_only_participant_leaves_empty_tables(experiment, shell):
    begun, *given = session(experiment, 1)
    post(client_of(experiment), begun, given)
    shell("experiment import e --out r")
    columns = list(pd.read_csv("r/results.csv"))
    next(Path("e/data").glob("*.jsonl")).unlink()
    shutil.rmtree(next(Path("r/participants").glob("p1*")))
    shell("experiment import e --out r")
    assert people("r") == [] and pd.read_csv("r/results.csv").to_dict("list") == {
        name: [] for name in columns
    }
    assert "holds no" in shell("report r", 2).stderr


def test_other_files_in_a_folder_are_named_and_passed_over(experiment, shell, write):
    write("downloads/notes.txt", 'The "session" of p1 went well.')
    write("downloads/log.jsonl", '{"session": 4}')
    Path("downloads/picture.txt").write_bytes(bytes(range(256)))
    save("downloads/p1.jsonl", *session(experiment, 1))
    Path("downloads/p2.txt").write_text("\n".join(map(json.dumps, session(experiment, 2))), encoding="utf-16")
    said = shell("experiment import e downloads --out r").stderr
    assert people("r") == ["p1", "p2"] and said.count("holds no session") == 3
    assert "notes.txt:1" in shell("experiment import e downloads/notes.txt --out r", 2).stderr


def test_one_recruit_under_two_codes_is_named(experiment, shell):
    ids = [{"PROLIFIC_PID": pid, "STUDY_ID": "s"} for pid in ("abc", "ABC", "xyz")]
    save("all.txt", *(line for k, own in enumerate(ids) for line in session(experiment, k, recruitment=own)))
    assert "p0 and p1 were recruited as one person" in shell("experiment import e all.txt --out r").stderr
    # The study's identifier is everyone's, and so nobody's.
    shell("experiment withdraw e s --results r", 2)
    shell("experiment withdraw e abc --results r")
    assert people("r") == pd.read_csv("r/participants/recruitment.csv")["participant"].tolist() == ["p2"]


def test_inattention_is_named_and_nobody_is_dropped(experiment, shell):
    fast, calm = start(experiment, 1, list=0), start(experiment, 2, list=0)
    save("all.txt", fast, *answers(fast, [1, 0, 1, 0], rt=84), calm, *answers(calm, [1] * 4, ignored=1))
    said = [shell("experiment import e all.txt --out r").stderr, shell("compare r --table groups").stderr]
    for text in (*said, cogrel.report("r", audit="none").read_text(encoding="utf-8")):
        (note,) = re.findall("May not have been attending.*?\\)\\.", " ".join(text.split()))
        assert "p1 (simulated) on sd" in note and "median response time of 84 ms" in note and "p2" not in note
    assert len(people("r")) == 2

    # The report names them and its figures show them, so a withdrawal takes both, and no file of the user's.
    Path("r/figures/mine.png").write_text("mine")
    assert Path("r/figures/participants.png").exists()
    shell("experiment withdraw e p1 --results r")
    assert not Path("r/report.html").exists()
    assert [path.name for path in Path("r/figures").glob("[!.]*")] == ["mine.png"]


@pytest.mark.parametrize(
    ("changes", "sign"),
    [
        ({}, None),
        ({"response": [1] * 40, "label": 0}, None),
        ({"rt": np.nan, "ignored": np.nan}, None),
        ({"rt": [250] * 10 + [900] * 30}, "10 of 40 answers took under 300 ms"),
        ({"ignored": 2}, "80 touches or key presses were ignored in 40 trials"),
        ({"response": [-1] * 3 + [0, 1] * 18 + [0]}, "3 of 40 trials ran out of time"),
        ({"response": [-1, 0, 1, 0] * 10}, "10 of 40 trials ran out of time"),
        ({"response": [0] * 9 + [1] + [0] * 9 + [1] + [0] * 9 + [1] + [0] * 10}, "given in 37 of 40"),
        ({"response": [0, 1] * 13 + [0] * 14}, "14 times running"),
    ],
)
def test_each_sign_of_inattention(changes, sign):
    usual = {"label": [0, 1] * 20, "response": [0, 1, 1, 0] * 10, "rt": 900.0, "ignored": 0}
    found = list(signs(pd.DataFrame(usual | changes)))
    assert [sign in text for text in found] == ([True] if sign else [])
