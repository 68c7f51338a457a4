"""A prepared study gives, on a node with no Cairo, network or writable cache, what it gives anywhere."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import timm
from huggingface_hub import constants
from safetensors.torch import save_file
from tiny_checkpoints import tiny_llava

import cogrel
from cogrel.models import hub
from cogrel.stimuli.families.family import forget_samples

transformers = pytest.importorskip("transformers")

STORED = Path(__file__).parents[2] / "data" / "stored" / "1"
SIZES = "--train-size 6 --set validation_size=2 --test-size 8 --epochs 1"
CNN = f"--model small-cnn --set model.channels=[2,2] {SIZES}"
FILLED = f"evaluate {CNN} --task sd --test-family filled"
SLOTS = """
    kind: study
    models: ocrabs
    suites: suite.yaml
    settings: {model.depth: 1}
    pretraining:
      suite: suite.yaml
      settings: {train_size: 4, validation_size: 2, test_size: 30, epochs: 1, model.resolution: 8,
                 model.width: 8, model.encoder_depth: 1, model.decoder_depth: 1}
"""
PLUGIN = """
    import cogrel
    from shapely import box

    @cogrel.register_shape("slab_for_nodes")
    def slab(*, width: float):
        return box(0, 0, width, 9)
"""
SLAB = "{kind: family, shape: {slab_for_nodes: {width: {uniform: [12, 40]}}}, style: {fill: true}}"
COMMIT = "1" * 40
HUB_ANSWERS = hub._hub_answers.__wrapped__


@pytest.fixture(autouse=True)
def flips_checked_once():
    """Replaces the usual shortcut, since the node checks every flip."""


@pytest.fixture(autouse=True)
def empty_cache(write, monkeypatch):
    monkeypatch.setenv("COGREL_CACHE", str(Path("cache").absolute()))
    monkeypatch.setattr("cogrel.studies.execution.coordinator.write_accuracy_figure", lambda *arguments: None)


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def node(downloads):
    """Run a command on the node, check its exit status, and return all that it printed."""
    variables = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    variables |= {"HF_HOME": str(downloads), "TORCH_HOME": str(downloads), "OMP_NUM_THREADS": "1"}
    variables |= {"HF_ENDPOINT": "http://127.0.0.1"}
    program = [sys.executable, Path(__file__).with_name("offline_node.py")]
    pipe = subprocess.PIPE
    with subprocess.Popen(program, stdin=pipe, stdout=pipe, text=True, env=variables) as process:

        def node(command, status=0):
            request = {"folder": str(Path.cwd()), "command": command, "cache": os.environ["COGREL_CACHE"]}
            print(json.dumps(request), file=process.stdin, flush=True)
            ended, printed = int(process.stdout.readline()), Path("node.log").read_text()
            assert ended == status, printed
            return printed

        yield node


@pytest.fixture
def compare(shell, node, outcome, epochs_trained):
    """Run a study as usual. Then prepare it in an empty cache, and run it on the node."""

    def compare(command):
        shell(f"{command} --out usual")
        shutil.rmtree("cache")
        epochs_trained.clear()
        said = shell(f"{command} --out node --prepare --device cuda --executor slurm").stderr
        assert not epochs_trained and not Path("node").exists() and "Not prepared" not in said
        assert "NETWORK" not in node(f"{command} --out node")
        assert outcome("node") == outcome("usual")
        return said

    return compare


def test_flips_shaping_plug_ins_and_folders_need_no_cairo(compare, shell, write):
    shell("generate sd --family wider -n 4 --out mine")
    said = compare(
        f"--plugin {write('plugin.py', PLUGIN)} {FILLED} --test-family {write('slab.yaml', SLAB)} "
        "--train-family wider --test-folder mine --set 'shaping=[{task: shaping/sd-fixed, train: [filled]}]'"
    )
    assert f"export COGREL_CACHE={Path('cache').absolute()}" in said
    assert "export HF_HOME=" in said and "export TORCH_HOME=" in said


def test_every_seed_of_a_jittered_hold_out_needs_no_cairo(compare):
    compare(f"evaluate {CNN} --task art/rmts --seeds 2 --train-size 30")


def test_a_pretraining_and_the_run_that_awaits_it_need_no_cairo(compare, write):
    write("suite.yaml", "{kind: suite, tasks: [sd], train: [filled], test: [{family: lines}]}")
    compare(f"evaluate {write('study.yaml', SLOTS)} {SIZES}")


def test_a_study_that_was_not_prepared_fails_before_it_trains(shell, node):
    def refusal(command):
        printed = node(f"{command} --out out", 2)
        assert "--prepare" in printed and not Path("out").exists()
        return printed

    Path("cache").mkdir()
    assert "Cairo" in refusal(FILLED)
    assert "is read-only" in refusal(f"evaluate {CNN} --task sd --test-family lines")
    shell(f"{FILLED} --test-size 700 --out out --prepare")
    # Its set is there, but a set of this size is checked against other trials.
    assert "Cairo" in refusal(f"{FILLED} --test-size 690")
    largest = max(Path("cache/trials").glob("*.trials"), key=lambda file: file.stat().st_size).read_bytes()
    for file in Path("cache/trials").glob("*.trials"):
        file.write_bytes(largest)
    assert "not those that this machine draws" in refusal(f"{FILLED} --test-size 700")


def test_what_cannot_be_prepared_is_said(shell, write):
    write("study.yaml", "{kind: study, probes: [severe, weight-drift]}")
    # Two objects that may lie anywhere sometimes collide.
    write("jittered.yaml", "{kind: task, extends: sd, augment: jitter}")
    said = shell(
        f"evaluate study.yaml {CNN} --model vlm:lab/mock --set model.url=http://127.0.0.1:9/v1 "
        "--task jittered.yaml --train-family filled --test-family lines --out out --prepare"
    ).stderr
    remarks = "".join(line for line in said.splitlines() if line.startswith("Not prepared"))
    assert all(word in remarks for word in ("127.0.0.1:9", "(severe)", "jittered trial"))
    assert "Give one" in shell(f"{FILLED} --out out --prepare --dry-run", 2).stderr


def test_stored_ink_opens_and_a_later_format_is_refused(monkeypatch):
    def draw():
        forget_samples()
        return next(iter(cogrel.trials("sd", "filled", n=1))).images()

    drawn = draw()
    shutil.copytree(STORED / "cache", "cache")
    monkeypatch.setattr("cogrel.stimuli.rendering.raster.has_cairo", lambda: False)
    # Versions of Cairo differ in single pixels.
    assert np.mean(draw() != drawn) < 0.001
    assert list(cogrel.cache()["n_trials"]) == [len(json.loads(Path("cache/ink.json").read_text())["ink"])]
    shutil.copytree("cache", "later")
    assert len(cogrel.cache(prune=True)) == 1 and not Path("cache/ink.json").exists()
    monkeypatch.setenv("COGREL_CACHE", "later")
    file = Path("later/ink.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 2}))
    with pytest.raises(cogrel.CogrelError, match="Upgrade cogrel"):
        draw()


class Hub(BaseHTTPRequestHandler):
    """Serves the folder `NAME` as the repository `lab/NAME`."""

    def do_HEAD(self):
        parts = self.path.partition("?")[0].split("/")
        file = Path(parts[2], *parts[5:]) if parts[3:4] == ["resolve"] else Path()
        data = file.read_bytes() if file.is_file() else b""
        self.send_response(200 if data else 404)
        own = {"ETag": f'"{hashlib.sha256(data).hexdigest()}"'} if data else {"X-Error-Code": "EntryNotFound"}
        for name, value in ({"X-Repo-Commit": COMMIT, "Content-Length": len(data)} | own).items():
            self.send_header(name, str(value))
        self.end_headers()
        return data

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mock_hub(downloads, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        monkeypatch.setattr(hub, "_hub_answers", cache(HUB_ANSWERS))
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        settings = {"ENDPOINT": url, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_OFFLINE": False}
        settings |= {"HF_HUB_CACHE": str(downloads / "hub"), "HF_HUB_DISABLE_TELEMETRY": True}
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", url)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield
        server.shutdown()


def test_weights_of_every_kind_need_no_network(shell, node, outcome, mock_hub):
    network, processor = tiny_llava()
    network.save_pretrained("chat", max_shard_size="20KB")
    processor.save_pretrained("chat")
    small = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    transformers.ViTModel(transformers.ViTConfig(image_size=32, **small)).save_pretrained("vit")
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained("vit")
    convolutions = timm.create_model("test_resnet")
    Path("conv").mkdir()
    save_file(convolutions.state_dict(), "conv/model.safetensors")
    config = {"architecture": "test_resnet", "pretrained_cfg": convolutions.pretrained_cfg | {"url": ""}}
    Path("conv/config.json").write_text(json.dumps(config))
    command = (
        f"evaluate --model vlm:lab/chat --model hf:lab/vit --model timm:hf-hub:lab/conv --task sd {SIZES} "
        "--train-family filled --test-family wider --set model.examples=2 "
        "--set hf:lab/vit/model.readout=similarity --set timm:hf-hub:lab/conv/model.backbone=frozen"
    )
    for model in ("vlm:lab/chat", "hf:lab/vit", "timm:hf-hub:lab/conv"):
        assert "--prepare" in node(f"evaluate --model {model} --task sd --test-family lines --out node", 2)

    said = shell(f"{command} --out node --prepare").stderr
    assert all(f"the weights of {name}" in said for name in ("vlm:lab/chat", "hf:lab/vit", "timm:hf-hub"))
    assert node(f"{command} --out node").count("TRIED THE NETWORK") == 1
    shell(f"{command} --out usual")
    assert outcome("node") == outcome("usual")
