"""Join trained streams into one appearance model, with weights that are fitted on the validation splits."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from captionface.runtime import checkpoint
from captionface.tasks.portrait import rules
from captionface.tasks.portrait.augment import CHANGES
from captionface.tasks.portrait.network import SIZES, PortraitNetwork
from captionface.tasks.portrait.objective import Objective
from captionface.tasks.portrait.streams import COMMITTEE, ENCODER, UNSEEN_BY_ENCODER
from captionface.tasks.portrait.views import Views, batched
from captionface.text.vocabulary import CELEBA, INDEX

PULL = 20.0  # towards the plain mean, in summed loss for each squared step; it decides where labels are few
# So few photos are labelled red-haired that no estimate reaches a half. With this on its logit, most validation faces
# that do are red-haired.
RED_HAIR_BIAS = 1.7


def join(files: Sequence[Path], held_out: dict[str, Views], target: Path) -> PortraitNetwork:
    """Fit each stream's weight in each output, and write the joined model.

    Args:
        files: Weights of `captionface train portrait`, and perhaps also of `train attributes` in its default shape.
        held_out: The validation splits, as `train.read_sources` returns them.
        target: The file to write.

    Returns:
        The model.

    Raises:
        WeightsError: A file is damaged or of another kind.
    """
    parts = list(map(_load, files))
    network = PortraitNetwork([name for part in parts for name in part.names]).eval()
    network.streams = torch.nn.ModuleList(stream for part in parts for stream in part.streams)
    votes, labels = _votes_and_labels(network, held_out)
    mean = network.mixing
    for weights, name in zip(mean, network.names, strict=True):
        if name == COMMITTEE:
            weights[CELEBA.stop :] = 0
        elif name == ENCODER and "portrait" in network.inputs:
            weights[rules.columns(UNSEEN_BY_ENCODER)] = 0
    mean /= mean.sum(0)
    # An attribute has a weight of its own. Classes that exclude each other share one, and conditions keep the mean.
    group = torch.cat([torch.arange(SIZES[0]), (SIZES[0] + torch.arange(4)).repeat_interleave(torch.tensor(SIZES[1:]))])
    steps, bias = torch.zeros(len(mean), int(group[-1]) + 1, requires_grad=True), torch.zeros(SIZES[0]).requires_grad_()
    optimizer = torch.optim.LBFGS([steps, bias], max_iter=100, line_search_fn="strong_wolfe")
    objective, done = Objective(0), dict.fromkeys(CHANGES, torch.zeros(len(votes), dtype=torch.bool))

    def loss() -> Tensor:
        optimizer.zero_grad()
        network.mixing = mean + steps[:, group] * (mean > 0)
        network.bias = torch.nn.functional.pad(bias, (0, sum(SIZES[1:])))
        terms = objective(network.mixed(votes), labels, done)
        total = sum(term for name, term in terms.items() if name != "conditions")
        total = total + PULL / len(votes) * (steps.square().sum() + bias.square().sum())
        total.backward()
        return total

    optimizer.step(loss)
    loss()
    network.mixing, network.bias = network.mixing.detach(), network.bias.detach()
    network.bias[INDEX["Red_Hair"]] += RED_HAIR_BIAS
    checkpoint.save(target, network.weights_kind, {"streams": network.names}, network)
    return network


def _load(file: Path) -> PortraitNetwork:
    if checkpoint.read_header(file)[0] != "attributes":
        return PortraitNetwork.from_file(file)
    network = PortraitNetwork([COMMITTEE])
    checkpoint.loaded(network.get_submodule("streams.0.committee"), file)
    return network


@torch.no_grad()
def _votes_and_labels(network: PortraitNetwork, held_out: dict[str, Views]) -> tuple[Tensor, dict[str, Tensor]]:
    votes, labels = [], []
    for views in held_out.values():
        for rows in batched(views.faces.rows):
            inputs = views.inputs(network.inputs, rows)
            votes.append(network.votes({name: torch.tensor(array) for name, array in inputs.items()}))
            labels.append({name: torch.tensor(array[rows]) for name, array in views.faces.labels.items()})
    return torch.cat(votes), {name: torch.cat([part[name] for part in labels]) for name in labels[0]}
