from math import e, exp, log

import pytest
import torch

from captionface.fusion.adaptation import adaptation_loss
from captionface.fusion.alignment import contrastive_loss, global_scores, local_scores
from captionface.fusion.cross_modal import focal_loss, partner_logits, tail_loss
from captionface.fusion.crowding import Crowd, Crowding
from captionface.fusion.network import CaptionFaceNetwork, CaptionFaceShape
from captionface.fusion.objective import LossOptions, LossWeights, Objective
from captionface.layers.attribute_loss import attribute_loss

T = torch.tensor
SHAPE = CaptionFaceShape(width=160, dropout=0)


def test_global_alignment_by_hand():
    scores = global_scores(T([[2.0, 0], [0, 3]]), T([[5.0, 0], [3, 4]]))
    assert scores.flatten().tolist() == pytest.approx([1, 0.6, 0, 0.8])
    # Each term is log(1 + exp((other - own) / temperature)), along the rows and then down the columns.
    expected = sum(log(1 + exp(gap / 0.5)) for gap in (-0.4, -0.8, -1, -0.2)) / 4
    assert contrastive_loss(scores, T([0, 1]), 0.5).item() == pytest.approx(expected)


def test_two_samples_of_one_identity_are_not_negatives():
    scores = T([[1.0, 9, 0], [9, 1, 0], [0, 0, 1]])
    assert contrastive_loss(scores, T([4, 4, 5]), 1).item() == pytest.approx((2 * log(1 + 1 / e) + log(1 + 2 / e)) / 3)


def test_local_alignment_by_hand_ignores_padding():
    regions, tokens = T([[[1.0, 0], [0, 2]]]), T([[[3.0, 0], [1, 1], [-7, 2]]])
    # The first token has cosines 1 and 0 to the regions; the second has the root of a half to both.
    expected = (exp(2) / (exp(2) + 1) + 0.5**0.5) / 2
    assert local_scores(regions, tokens, T([[True, True, False]]), 2).item() == pytest.approx(expected)


def test_adaptation_by_hand():
    # At temperature 2 the image says 3/4 and 1/4, the text a half each.
    loss = adaptation_loss(T([[0.0, 0]]), T([[2 * log(3), 0]]), 2)
    assert loss.item() == pytest.approx(4 * (0.75 * log(1.5) + 0.25 * log(0.5)), rel=1e-5)


def test_attribute_loss_by_hand_masks_what_is_not_mentioned():
    logits = T([[log(3), log(3), 50.0]], requires_grad=True)
    loss = attribute_loss(logits, T([[1, -1, 0]]))
    loss.backward()
    assert loss.item() == pytest.approx(-(log(0.75) + log(0.25)) / 2)
    assert logits.grad[0, 2] == 0
    assert attribute_loss(logits, T([[0, 0, 0]])).item() == 0


def test_focal_loss_by_hand_weighs_each_sample_by_its_own_chance():
    logits = T([[log(9), 0], [log(3), 0]])
    expected = -(0.1**2 * log(0.9) + 0.75**2 * log(0.25)) / 2
    assert focal_loss(logits, T([0, 1]), 2).item() == pytest.approx(expected)


def test_partner_logits_by_hand():
    vectors = T([[1.0, 0], [0.6, 0.8], [0, 1], [0, 1], [1, 0], [1, 0]])
    logits, labels = partner_logits(vectors, T([1, 1, 2, 2, 1, 1]), scale=10, margin=0.1)
    assert labels.tolist() == [1, 0, 3, 2, 5, 4]
    assert logits[1].tolist() == pytest.approx([5, -torch.inf, 8, 8, -torch.inf, -torch.inf])


def test_tail_loss_by_hand_counts_partners_under_the_best_strangers():
    vectors = T([[1.0, 0], [0.6, 0.8], [0, 1], [0, 1]])
    # The partners score 0.6 and 1, and the better half of the strangers 0.8.
    expected = (1 / (1 + exp(-2)) + 1 / (1 + exp(2))) / 2
    assert tail_loss(vectors, T([1, 1, 2, 2]), share=0.5, softness=0.1).item() == pytest.approx(expected)
    assert tail_loss(vectors, T([1, 1, 1, 1]), share=0.5, softness=0.1).item() == 0


@pytest.fixture
def batch():
    torch.manual_seed(0)
    vectors = torch.nn.functional.normalize(torch.randn(2, 6, 128), dim=-1)
    return {
        "vector": vectors[0],
        "clean_vector": vectors[1],
        "local": torch.randn(6, 49, 1024),
        "tokens": torch.randn(6, 7, 384),
        "mask": torch.arange(7) < T([7, 3, 5, 4, 7, 2])[:, None],
        "identity": T([0, 0, 1, 1, 2, 2]),
        "labels": torch.randint(0, 2, (6, 40)) * 2 - 1,
        "stated": torch.randint(-1, 2, (6, 40)),
        "dropped": T([False] * 6),
        "swapped": T([False] * 6),
    }


@pytest.fixture
def network():
    """With noise in place of the zeros that it starts from, so that gradients can pass everywhere."""
    torch.manual_seed(0)
    network = CaptionFaceNetwork(SHAPE)
    for parameter in network.parameters():
        parameter.data += 0.02 * torch.randn_like(parameter)
    return network


def reached(network, batch, name):
    objective = Objective(
        3, SHAPE.width, network.length, LossWeights(**{n: n == name for n in LossWeights.model_fields}), LossOptions()
    )
    losses = objective(network, batch)
    assert list(losses) == [name]
    losses[name].backward()
    parameters = [*network.named_parameters(), *objective.named_parameters()]
    return {name.split(".")[0] for name, value in parameters if value.grad is not None and value.grad.any()}


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("global_alignment", {"image", "text"}),
        ("local_alignment", {"image", "text"}),
        ("identity", {"image", "classifier"}),
        ("adaptation", {"text"}),
        ("attributes", {"image", "text", "attributes"}),
        ("fusion", {"image", "text", "fusion"}),
        ("tail", {"image", "text", "fusion"}),
        ("crowding", {"crowding"}),
        ("anchor", {"image", "text", "fusion"}),
    ],
)
def test_each_loss_can_run_alone_and_its_gradient_reaches_only_its_parts(name, parts, network, batch):
    assert reached(network, batch, name) == parts


def test_a_dropped_caption_does_not_reach_the_fused_vector(network, batch):
    assert reached(network, batch | {"dropped": T([True] * 6)}, "fusion") == {"image", "fusion"}


@pytest.mark.parametrize("fusion", ["attention", "linear"])
def test_an_untrained_network_scores_as_the_encoder_does(fusion, batch):
    (fused,) = CaptionFaceNetwork(SHAPE.model_copy(update={"fusion": fusion}))(
        batch["vector"], batch["local"], batch["tokens"], batch["mask"]
    )
    assert torch.allclose(fused @ fused.T, 0.35**2 + (1 - 0.35**2) * batch["vector"] @ batch["vector"].T, atol=1e-6)


def test_a_face_among_many_alike_is_learnt_to_be_crowded_and_scores_lower():
    torch.manual_seed(0)
    head, crowd, common = Crowding(32), Crowd(32), torch.arange(128) % 2 == 0
    optimizer = torch.optim.Adam(head.parameters(), 0.01)
    for step in range(40):
        vectors = torch.nn.functional.normalize(torch.randn(128, 32) + 6 * common[:, None] * torch.eye(32)[0])
        optimizer.zero_grad()
        crowd.loss(head(vectors), vectors, torch.arange(128) + 128 * step).backward()
        optimizer.step()
    final = head.allow_for(vectors)
    assert final[common, -1].mean() < 0.3 < 0.4 < final[~common, -1].mean()
    assert torch.allclose(final.norm(dim=1), torch.ones(128))


def test_padding_and_other_rows_do_not_change_a_vector(network, batch):
    inputs = [batch[name] for name in ("vector", "local", "tokens", "mask")]
    alone = network(inputs[0][1:2], inputs[1][1:2], inputs[2][1:2, :3], inputs[3][1:2, :3])[0]
    assert torch.allclose(network(*inputs)[0][1], alone[0], atol=1e-5)
