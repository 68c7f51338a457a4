"""From a model's name, file or Python object to a `Network`."""

import copy
import inspect
import os
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, cast

from torch import nn

from cogrel._support.errors import CogrelError, suggest
from cogrel._support.files import file_digest
from cogrel._support.plugins import describe_failure, import_file
from cogrel.identity.first_release import first_release_digest
from cogrel.models.activations import OUTPUT, choose_layer, find_layers
from cogrel.models.backbone import AtLayer, with_linear_head
from cogrel.models.catalogue import ENTRY_POINTS, Card, cards, model_descriptions
from cogrel.models.choices import one_choice
from cogrel.models.contract import TaskInfo
from cogrel.models.network import Network
from cogrel.models.readout import READOUT_TYPES, Readout
from cogrel.models.slots.base import SlotModel
from cogrel.models.validation import check_declarations

ModelLike = str | nn.Module | Callable[..., nn.Module]
"""A name, `file.py:Name`, a module, or a class or function that returns one."""

_ANSWER_COUNTS = ("n_answers", "num_classes", "n_classes")


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """A named way to build a model."""

    name: str
    card: Card
    constructor: Callable[..., nn.Module]
    bound: Mapping[str, Any] = field(default_factory=dict)
    built_in_name: str | None = None
    own: ModelLike | None = None
    """A user's model, as `find_architecture` would take it again."""
    package: str = ""
    """The installed package that offers it, whose code counts as the user's own."""
    first_release_digest: str | None = None

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        """The constructor's parameters that `model.NAME` can set."""
        given = {"task", *_ANSWER_COUNTS, *self.bound}
        parameters = [*inspect.signature(self.constructor).parameters.values()]
        if self.built_in_name and parameters[-1].kind is inspect.Parameter.VAR_KEYWORD:
            # A built-in class hands its `**options` to its base.
            parameters += inspect.signature(cast(type, self.constructor).__bases__[0]).parameters.values()
        return {
            each.name: each
            for each in parameters
            if each.name not in given and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        }

    @property
    def can_be_backbone(self) -> bool:
        return self.built_in_name is None or bool(self.card.head) or self.card.gives_features

    @property
    def readout_options(self) -> set[str]:
        """The options that go to its readout, and not to its constructor."""
        return READOUT_TYPES.keys() - self.options.keys() if self.can_be_backbone else set()

    def built_with(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options that go to its constructor."""
        others = self.readout_options
        return {name: value for name, value in options.items() if name not in others}

    def readout(self, options: Mapping[str, Any]) -> Readout:
        """Return those of the options that say how it is read out as a backbone."""
        return Readout(**{name: options[name] for name in self.readout_options & options.keys()})

    def pinned(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Return its options, with the revision of any weights that could change under their name."""
        pin = getattr(self.constructor, "pin", None) if self.built_in_name else None
        return dict(options) | (pin(**self.bound, **options) if pin else {})

    def fetches_weights(self, options: Mapping[str, Any]) -> bool:
        """Whether it is a library's pretrained network, which can be had again."""
        parameter = self.options.get("pretrained") if self.built_in_name else None
        return bool(parameter and options.get("pretrained", parameter.default))

    def named_paths(self, options: Mapping[str, Any]) -> list[Path]:
        """Return the files and folders that its name or options give, as in `timm:local-dir:FOLDER`."""
        values = (*self.bound.values(), *self.built_with(options).values())
        texts = [value for value in values if isinstance(value, str)]
        paths = [Path(text.removeprefix("local-dir:")).expanduser() for text in texts if text]
        return [path for path in paths if os.path.exists(path)]  # noqa: PTH110 - any text is safe here

    @property
    def has_slot_encoder(self) -> bool:
        """Whether it starts from the weights of a slot autoencoder."""
        return isinstance(self.constructor, type) and issubclass(self.constructor, SlotModel)

    def build(self, task: TaskInfo, options: Mapping[str, Any]) -> Network:
        """Construct the model with fresh or pretrained weights, as `options` say.

        For a readout by similarity, it maps single images to their embeddings.
        """
        if self.readout(options).by_similarity:
            task = replace(task, image_per_choice=False, odd_image=False)
        try:
            # A class says how it is shown a trial. A function's model has to be built to find out.
            if task.image_per_choice and getattr(self.constructor, "presentation", "scene") == "scene":
                judge = self._construct(one_choice(task), options)
                if judge.presentation == "scene":
                    return Network(judge.model, task, cuda_graph=judge.cuda_graph)
            network = self._construct(task, options)
        except CogrelError:
            raise
        except Exception as error:
            raise CogrelError(
                f"{self.name} cannot be built: {describe_failure(error)}. Its constructor is given `task` or "
                "`n_answers` if it names them, and anything else by --set model.NAME=VALUE."
            ) from error
        if network.presentation == "aligned-choices" and task.odd_image:
            raise CogrelError(
                f"{self.name} fills in a missing choice, and {task.name} has none. Choose another model."
            )
        if network.presentation == "aligned-choices" and not task.image_per_choice:
            raise CogrelError(
                f"{self.name} compares the images of a trial's choices, and {task.name} has one image. "
                "Choose a task with an image for each choice, such as art/dist3."
            )
        return network

    def _construct(self, task: TaskInfo, options: Mapping[str, Any]) -> Network:
        accepted = inspect.signature(self.constructor).parameters
        facts = {"task": task, **dict.fromkeys(_ANSWER_COUNTS, task.n_answers)}
        arguments = {key: value for key, value in facts.items() if key in accepted} | self.built_with(options)
        readout = self.readout(options)
        readout.check(self.name)
        model = self.constructor(**self.bound, **arguments)
        check_declarations(self.name, model)
        if not readout.reads_features:
            return Network(model, task, cuda_graph=self.card.cuda_graph)
        network = Network(model, task)
        if self.card.head:
            model.set_submodule(self.card.head, nn.Identity())
        if readout.by_similarity or readout.layer is not None:
            layers = find_layers(network, self.card.trunk)
            wanted = OUTPUT if readout.layer is None else readout.layer
            network = Network(
                AtLayer(network, layers, choose_layer(network, layers, wanted, self.name)), task
            )
        if readout.by_similarity:
            return network.eval()
        frozen = readout.backbone == "frozen"
        return with_linear_head(network, frozen=frozen, fetched=self.fetches_weights(options))

    def rebuild(self, task: TaskInfo, options: Mapping[str, Any]) -> Network:
        """Construct the model to receive stored weights, without fetching those that they replace."""
        if "pretrained" in self.options and not (self.built_in_name and self.readout(options).card):
            options = {key: value for key, value in options.items() if key != "weights"}
            options["pretrained"] = False
        return self.build(task, options)


def find_architecture(model: ModelLike, name: str | None = None) -> Architecture:
    """Resolve anything that `--model` or `evaluate` takes. `name` replaces the name it would get."""
    if not isinstance(model, str):
        return _own(model, name or getattr(model, "__name__", type(model).__name__))
    file, _, attribute = model.rpartition(":")
    if model.lower().endswith(".py"):
        raise CogrelError(f"{model}: name the class or function too, as in {model}:MyModel.")
    if file.lower().endswith(".py"):
        return _from_file(Path(file).expanduser(), attribute, name)
    installed = entry_points(group=ENTRY_POINTS)
    if model not in installed.names or model in cards():
        return built_in_architecture(model, name)
    try:
        point = installed[model]
        return _own(point.load(), name or model, package=point.module.partition(".")[0])
    except (ImportError, AttributeError) as error:
        raise CogrelError(
            f"The installed model '{model}' cannot be loaded: {describe_failure(error)}."
        ) from error


def built_in_architecture(model: str, name: str | None = None) -> Architecture:
    """Resolve the name of a card, such as `gamr` or `timm:resnet18`."""
    head, colon, argument = model.strip().partition(":")
    head = head.lower().replace("_", "-")
    if head not in cards() or bool(argument) != bool(cards()[head].argument):
        hint = suggest(model, model_descriptions())
        raise CogrelError(
            f"There is no model '{model}'. {hint} A model of your own is named as file.py:Name."
        )
    card, standard = cards()[head], head + colon + argument
    return Architecture(
        name=name or standard,
        built_in_name=standard,
        card=card,
        constructor=pkgutil.resolve_name(card.source),
        bound={card.argument: argument} if card.argument else {},
    )


def _from_file(path: Path, attribute: str, name: str | None) -> Architecture:
    module = import_file(path)
    if not hasattr(module, attribute):
        own = [
            key for key, value in vars(module).items() if getattr(value, "__module__", 0) == module.__name__
        ]
        raise CogrelError(f"{path}: defines no '{attribute}'. {suggest(attribute, own)}")
    return _own(getattr(module, attribute), name or f"{path.name}:{attribute}", file_digest(path))


def _own(model: Any, name: str, origin: str = "", package: str = "") -> Architecture:
    if not callable(model):
        raise CogrelError(
            f"{name} is a {type(model).__name__}. Give an nn.Module, or a class or function for one."
        )
    recipe = getattr(model, "recipe", {})
    if not isinstance(recipe, Mapping):
        raise CogrelError(f"{name}: `recipe` must be a dict of settings, such as {{'learning_rate': 1e-4}}.")
    return Architecture(
        name=name,
        # What the user asks for holds at both scales.
        card=Card(description="", source="", recipe=recipe, quick=recipe),
        # Each run trains a copy, so the module that was passed in stays as it is.
        constructor=(lambda: copy.deepcopy(model)) if isinstance(model, nn.Module) else model,
        own=model,
        package=package,
        first_release_digest=first_release_digest(model, origin),
    )
