import os
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from tiny_checkpoints import tiny_llava
from vlm_subjects import stored_tests

import cogrel
from cogrel.stimuli.stream import open_stream
from cogrel.subjects.vlm.messages import wording

transformers = pytest.importorskip("transformers")

SD = "--task sd --test-family original"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder, (network, processor) = tmp_path_factory.mktemp("tiny"), tiny_llava()
    network.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder, network, processor


def test_probabilities_are_those_of_whole_passes_over_each_spelling(tiny, shell, monkeypatch):
    folder, network, processor = tiny
    passes, real = [], transformers.CLIPVisionModel.forward
    monkeypatch.setattr(
        transformers.CLIPVisionModel, "forward", lambda *a, **k: passes.append(1) or real(*a, **k)
    )
    shell(f"evaluate --model vlm:{folder} {SD} --test-size 2 --set model.min_probability=0 --out out")
    assert len(passes) == 2
    stream, masses = open_stream("sd", "original"), []
    (table,) = folder.cwd().glob("out/runs/*/tests/*/replies.csv")
    rows = zip(stream.trials(range(2)), table.read_text().splitlines()[1:], strict=True)
    for (trial, line), response in zip(rows, cogrel.load_responses("out").itertuples(), strict=True):
        text = wording(stream.task.spec.question, line.split('"')[1].split(", "))
        shares = []
        for word, n in (("same", 1), ("Same", 1), ("different", 3), ("Different", 3)):
            image = Image.fromarray(trial.images()[0])
            inputs = processor(images=image, text=f"<image> {text} {word}", return_tensors="pt")
            chances = network(**inputs).logits[0, -n - 1 : -1].detach().softmax(1)
            shares.append(float(chances[range(n), inputs["input_ids"][0, -n:]].prod()))
        same, different = sum(shares[:2]), sum(shares[2:])
        assert response.response == (different > same)
        assert 1 - response.probability == pytest.approx(min(same, different) / sum(shares), rel=1e-2)
        masses.append(sum(shares))
    assert stored_tests()["original"]["details"]["probability_on_answers"] == pytest.approx(
        np.mean(masses), 1e-4
    )

    os.utime(folder / "model.safetensors", ns=(0, 0))
    changed = shell(
        f"evaluate --model vlm:{folder} {SD} --test-size 4 --set model.min_probability=0 --out out", 2
    )
    assert "another version" in changed.stderr


def test_a_dry_run_needs_no_weights_and_a_wrong_folder_is_explained(tiny, shell):
    _, network, processor = tiny
    network.config.save_pretrained("bare")
    assert "vlm:bare cannot be loaded" in shell(f"evaluate --model vlm:bare {SD} --out out", 2).stderr
    processor.save_pretrained("bare")
    assert (
        "1 to do"
        in shell(f"evaluate --model vlm:bare {SD} --set model.examples=2 --dry-run --out out").stderr
    )


def test_a_reply_counts_for_the_longest_answer_that_it_begins_with():
    from cogrel.subjects.vlm.local import answer_probabilities

    following = {(): torch.tensor([0.8, 0.2]), (0,): torch.tensor([0.25, 0.75])}
    assert answer_probabilities([{(0,)}, {(0, 1), (1,)}], following.get) == pytest.approx([0.2, 0.8])


def test_the_extra_is_named_when_it_is_missing(shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.delitem(sys.modules, "cogrel.subjects.vlm.local", raising=False)
    assert ".[vlm]" in shell(f"evaluate --model vlm:./none {SD} --out out", 2).stderr


@pytest.mark.slow
@pytest.mark.early
def test_smolvlm_answers_in_the_words_offered(shell):
    model = "vlm:HuggingFaceTB/SmolVLM-256M-Instruct"
    shell(f"evaluate --model {model} {SD} --task mts --test-size 1 --out out")
    responses = cogrel.load_responses("out")
    assert len(responses) == 2 and (responses["response"] >= 0).all()
    assert stored_tests()["original"]["details"]["probability_on_answers"] > 0.5
