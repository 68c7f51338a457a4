import functools
import json
import random
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import timm
import torch
from random_edits import cosmetic
from torch import nn

import cogrel
from cogrel._support.files import digest
from cogrel.protocols.request import Request
from cogrel.studies.plan import plan

SMALL = {"train_size": 4, "validation_size": 2, "test_size": 8, "epochs": 1, "batch_size": 4}


@pytest.fixture(autouse=True)
def no_figure(monkeypatch, write):
    monkeypatch.setattr("cogrel.studies.execution.coordinator.write_accuracy_figure", lambda *arguments: None)


def arguments(model, seeds=1, tests="lines", **settings):
    return {
        "models": {"net": model},
        "tasks": "mts",
        "test_families": tests,
        "seeds": seeds,
        "settings": SMALL | settings,
    }


def evaluate(model, out="out", **more):
    cogrel.evaluate(out=out, **arguments(model, **more))
    return planned(model, out, **more)[0].folder


def planned(model, out="out", **more):
    return plan(Request(None, arguments(model, **more)), Path(out))


def done(model, **more):
    return planned(model, **more)[0].done()


class Net(nn.Sequential):
    def __init__(self, width=2, gain=1.0, between=nn.ReLU):
        super().__init__(
            nn.AvgPool2d(16), nn.Flatten(), nn.Linear(192, width), between(), nn.Linear(width, 2)
        )
        self.gain = gain

    def forward(self, images):
        return self.gain * super().forward(images)


def closure(width):
    return lambda: Net(width)


def sequential(layer):
    torch.manual_seed(0)
    return nn.Sequential(nn.AvgPool2d(16), nn.Flatten(), layer, nn.Linear(192, 2))


def cell(source):
    scope = {"__name__": "__main__", "nn": nn, "cogrel": cogrel}
    exec(source, scope)
    return scope["Cell"]


CELL = """
class Scale(nn.Module):
    def forward(self, x):
        return x * (2 if self.training else 1)

class Cell(nn.Sequential):
    preprocessing = cogrel.Preprocessing(size=(128, 128))
    def __init__(self, width=2):
        layers = nn.AdaptiveAvgPool2d(8), nn.Flatten(), Scale(), nn.Linear(192, width), nn.Linear(width, 2)
        super().__init__(*layers)
"""


@pytest.mark.parametrize(
    ("make", "first", "others"),
    [
        (lambda width: functools.partial(Net, width=width), 2, [64]),
        (lambda layer: functools.partial(Net, between=layer), nn.ReLU, [nn.Tanh]),
        (closure, 2, [64]),
        (lambda p: sequential(nn.Dropout(p)), 0.1, [0.2]),
        (
            lambda edit: cell(CELL.replace(*edit)),
            ("", ""),
            [("128", "32"), ("h=2", "h=64"), ("(2 if", "(3 if")],
        ),
    ],
)
def test_a_changed_model_is_a_new_run_and_the_same_one_is_not(make, first, others):
    evaluate(make(first))
    assert done(make(first))
    assert [done(make(other)) for other in others] == [False] * len(others)


def test_a_weight_file_that_the_code_reads_counts_to_one_weight():
    def build():
        net = Net()
        net.load_state_dict(torch.load("w.pt"))
        return net

    state = Net().state_dict()
    torch.save(state, "w.pt")
    first = evaluate(build)
    # The unit is dead, so the output on any batch is the same.
    state["2.bias"][0] = -50
    torch.save(state, "w.pt")
    second = evaluate(build)
    state["2.weight"][0, 7] += 0.001
    torch.save(state, "w.pt")
    assert first != second
    assert not done(build)


def test_the_weights_of_a_backbone_that_a_function_holds_count():
    def holding(seed):
        torch.manual_seed(seed)
        backbone = nn.Sequential(nn.AvgPool2d(16), nn.Conv2d(3, 1, 1), nn.BatchNorm2d(1), nn.Flatten())
        return lambda: nn.Sequential(backbone, nn.Linear(64, 2))

    evaluate(holding(0))
    assert done(holding(0))
    assert not done(holding(1))


def test_a_folder_of_timm_weights_counts():
    def save(seed):
        torch.manual_seed(seed)
        Path("weights").mkdir(exist_ok=True)
        timm.models._hub.save_for_hf(timm.create_model("test_resnet"), "weights", safe_serialization=True)

    save(0)
    evaluate("timm:local-dir:weights")
    assert done("timm:local-dir:weights")
    save(1)
    assert not done("timm:local-dir:weights")


def test_rounding_errors_of_another_machine_keep_the_run(monkeypatch):
    first = evaluate(Net)
    real = nn.functional.linear
    monkeypatch.setattr(nn.functional, "linear", lambda *given: real(*given) * (1 + 1e-4))
    assert planned(Net)[0].folder == first
    assert planned(Net, "elsewhere")[0].folder.name != first.name
    monkeypatch.setattr(nn.functional, "linear", lambda *given: real(*given) * 1.05)
    assert not done(Net)


def test_an_upgrade_of_torch_keeps_the_run(monkeypatch):
    evaluate(sequential(nn.ReLU()))
    real = nn.Linear.__init__

    def upgraded(self, *given):
        real(self, *given)
        self.new_attribute = True

    monkeypatch.setattr(nn.Linear, "__init__", upgraded)
    monkeypatch.setattr(nn.Linear, "extra_repr", lambda self: "other words")
    monkeypatch.setattr("inspect.getsource", lambda definition: "other source")
    assert done(sequential(nn.ReLU()))


def test_what_a_model_records_as_it_runs_and_arguments_that_it_does_not_read_are_no_change():
    calls, args = [], SimpleNamespace(width=2, out="a")

    class Recording(Net):
        def forward(self, images):
            calls.append(len(images))
            return super().forward(images)

    def build():
        return Recording(args.width)

    run = evaluate(build)
    args.out = "b"
    assert done(build)
    cogrel.load_model(run, build)
    args.width = 3
    assert not done(build)


def test_a_smaller_micro_batch_trains_only_what_is_missing(epochs_trained):
    first = evaluate("small-cnn")
    assert evaluate("small-cnn", seeds=2, micro_batch=2) == first
    assert len(epochs_trained) == 2
    assert cogrel.load_results("out")["settings"].to_series().nunique() == 1
    assert (
        json.loads((planned("small-cnn", seeds=2)[1].folder / "run.json").read_text())["training"][
            "micro_batch"
        ]
        == 2
    )


def test_a_grid_may_still_compare_micro_batches(write):
    study = write("s.yaml", "kind: study\nmodels: [small-cnn]\ntasks: [mts]\ngrid: {micro_batch: [2, 4]}")
    assert len({run.folder for run in plan(Request(study, {}), Path("out"))}) == 2


MODEL = '''
import torch
from torch import nn
import layers
from layers import squash

GAIN = 2.0
SHAPE = {"width": 3}

class Net(nn.Module):
    """A model."""

    def __init__(self, pool=16):
        super().__init__()
        self.pool, self.drop = nn.AvgPool2d(pool), nn.Dropout(0.25)
        self.hidden, self.out = layers.Dense(SHAPE["width"]), nn.Linear(SHAPE["width"], 2)

    def forward(self, x):
        return GAIN * self.out(self.drop(squash(self.hidden(self.pool(x).flatten(1)))))

    def start_epoch(self, epoch):
        import late

        self.drop.p = late.rate(epoch) if epoch > 5 else self.drop.p
'''
LAYERS = """
import torch
SLOPE = 1.5

def squash(x, shift=0.5):
    return torch.tanh(SLOPE * x + shift)

def Dense(n):
    return torch.nn.Linear(192, n)
"""
FILES = {"net.py": MODEL, "layers.py": LAYERS, "late.py": "def rate(epoch):\n    return 0.75 / epoch\n"}
CHANGES = [
    ("2.0", "2.5"),
    ('"width": 3', '"width": 4'),
    ("0.25", "0.3"),
    ("GAIN *", "GAIN +"),
    ("epoch > 5", "epoch > 6"),
    ("1.5", "1.25"),
    ("shift=0.5", "shift=0.25"),
    ("tanh", "sigmoid"),
    ("0.75", "0.5"),
    ("AvgPool2d", "MaxPool2d"),
]


def test_random_edits_give_a_new_run_exactly_when_they_change_behaviour(write):
    rng = random.Random(0)
    for name, text in FILES.items():
        write(name, text)
    evaluate("net.py:Net")
    for change in rng.sample([*CHANGES, *[None] * 8], 18):
        for name, text in FILES.items():
            write(name, cosmetic(text.replace(*change) if change else text, rng))
        assert done("net.py:Net") == (change is None), change


def test_two_folders_may_each_have_a_helper_of_one_name(write):
    for folder, width in (("a", 3), ("b", 5)):
        write(f"{folder}/helper.py", f"WIDTH = {width}")
        write(f"{folder}/net.py", "import helper, torch\nmake = lambda: torch.nn.Linear(2, helper.WIDTH)")
    widths = [cogrel.create_model(f"{folder}/net.py:make").model.out_features for folder in "aba"]
    assert widths == [3, 5, 3]


def test_load_model_and_probes_name_the_code_that_changed(write, shell):
    for name, text in FILES.items():
        write(name, text)
    run = evaluate("net.py:Net")
    write("net.py", cosmetic(MODEL, random.Random(0)))
    cogrel.load_model(run, "net.py:Net")
    write("layers.py", FILES["layers.py"].replace("1.5", "-1.5"))
    with pytest.raises(cogrel.CogrelError, match="the value of SLOPE"):
        cogrel.load_model(run, "net.py:Net")
    cogrel.load_model(run, "net.py:Net", check=False)
    write("layers.py", FILES["layers.py"])
    write("net.py", MODEL.replace("GAIN *", "-GAIN *"))
    with pytest.raises(cogrel.CogrelError, match=r"the code of Net\.forward"):
        cogrel.probe("pixel-inversion", "out", models={"net": "net.py:Net"}, trials=2)


def test_load_model_takes_any_instance_of_the_model_but_no_other_argument():
    run = evaluate(functools.partial(Net, gain=2.0))
    cogrel.load_model(run, Net(gain=2.0))
    with pytest.raises(cogrel.CogrelError, match="its output"):
        cogrel.load_model(run, Net(gain=-2.0))


def test_a_report_shows_only_the_probes_of_current_runs():
    old = functools.partial(Net, gain=2.0)
    evaluate(old)
    summary = cogrel.probe("pixel-inversion", "out", models={"net": old}, trials=2)["summary"].item()
    shown = summary[:30]
    assert shown in cogrel.report("out", audit="none").read_text()
    evaluate(Net)
    assert shown not in cogrel.report("out", audit="none").read_text()


def as_first_release(model, **more):
    """Store a run with the key that the first release gave it, and no fingerprint."""
    run = evaluate(model, **more)
    design, record = planned(model, **more)[0].design, json.loads((run / "run.json").read_text())
    names, content = ["net", "premack", "mts", "quick"], design.settings.content("test_size", "shaping")
    architecture = design.architecture
    key = digest(
        [names, architecture.card.version, architecture.first_release_digest, design.protocol.key, content]
    )
    del record["fingerprint"]
    record["model"].pop("identity", None)
    (run / "run.json").write_text(json.dumps(record | {"design_key": key}))
    return Path(shutil.move(run, run.with_name(run.name[:-10] + key[:10])))


def test_a_run_of_the_first_release_is_kept_only_for_the_model_that_it_trained(epochs_trained):
    run = as_first_release(closure(2))
    assert not done(closure(64))
    assert evaluate(closure(2)) == run
    assert len(epochs_trained) == 1


def test_its_stored_responses_tell_it_from_a_model_with_the_same_weights():
    def making(gain):
        return lambda: Net(width=8, gain=gain)

    run = as_first_release(making(3.0))
    assert done(making(3.0))
    assert not done(making(-3.0))
    with pytest.raises(cogrel.CogrelError, match="its responses"):
        cogrel.load_model(run, making(-3.0))


def test_once_recognised_it_outlasts_a_comment(write, matcher):
    run = as_first_release(matcher, micro_batch=2)
    assert evaluate(matcher) == run
    write("matcher.py", Path("matcher.py").read_text() + "# A comment.\n")
    assert done(matcher)


@pytest.mark.parametrize("wrap", [lambda network: network, lambda network: nn.Sequential(network.model)])
def test_training_on_from_a_loaded_model_keeps_its_history(wrap):
    first = evaluate(Net)
    model = wrap(cogrel.load_model(first, Net))
    more = {"tasks": "mts", "train_families": "lines", "test_families": ["original", "lines", "open"]}
    results = cogrel.evaluate(out="next", models={"net": model}, settings=SMALL, **more)
    assert results["trained"].to_numpy().ravel().tolist() == [1, 1, 0]
    (second,) = Path("next/runs").iterdir()
    assert [each["run"] for each in json.loads((second / "run.json").read_text())["parents"]] == [first.name]


def test_cached_encodings_are_refused_for_a_model_with_its_own_loss():
    class Own(Net):
        def encode(self, images):
            return images

        def reason(self, images):
            return self(images)

        def loss(self, images, labels):
            return (logits := self(images)).square().mean(), logits

    with pytest.raises(cogrel.CogrelError, match="its own `loss`"):
        evaluate(Own, cached_draws=1)
