"""What the subjects that are built on a network share: building it, and telling it from another."""

import dataclasses

import torch

from cogrel._presentation import Presentation
from cogrel._support.errors import CogrelError
from cogrel.identity.fingerprints import OUTPUT
from cogrel.identity.networks import network_fingerprint, output_parts, training_parts
from cogrel.models.contract import TaskInfo
from cogrel.models.network import Network
from cogrel.results.records import ModelRecord
from cogrel.subjects.interface import Identity, Subject
from cogrel.subjects.stored_networks import CPU, parents_of
from cogrel.training.device import seeded


class NetworkSubject(Subject):
    def new_network(self, task: TaskInfo) -> Network:
        return self.architecture.build(task, self.options)

    def identify(self, task: TaskInfo, *, load_weights: bool) -> Identity:
        architecture = self.architecture
        paths = architecture.named_paths(self.options)
        # A file's content is in the key already, and a folder's is not.
        if architecture.own is None and not any(path.is_dir() for path in paths):
            return Identity(parents=parents_of(paths))
        built = "whether it can be built"
        with seeded(CPU, "fingerprint"):
            try:
                network = (architecture.build if load_weights else architecture.rebuild)(task, self.options)
            except CogrelError:
                # `estimate_cost` says why, if a run needs it.
                return Identity({built: {built: {"exact": "no"}}})
            factory = None if isinstance(architecture.own, torch.nn.Module) else architecture.own
            fingerprint = network_fingerprint(network, factory, architecture.package)
            fingerprint[OUTPUT] = output_parts(network) | training_parts(network)
        parents = parents_of(paths, network)
        fingerprint[built] = {built: {"exact": "yes"}}
        fingerprint["history"] = {"its parent runs": {"exact": " ".join(each["run"] for each in parents)}}
        return Identity(fingerprint, parents)


def describe_network(subject: Subject, network: Network, shown: Presentation) -> ModelRecord:
    return ModelRecord(
        built_in=subject.architecture.built_in_name,
        options=subject.options,
        weights_name=getattr(getattr(network.model, "backbone", network.model), "weights_name", None),
        presentation=shown,
        preprocessing=dataclasses.asdict(network.preprocess.steps),
        parameters=sum(parameter.numel() for parameter in network.parameters()),
    )
