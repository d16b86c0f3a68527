"""All of the appearance model's losses on one batch."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.tasks.portrait import losses, rules
from captionface.tasks.portrait.network import Logits
from captionface.text.vocabulary import AGE_EDGES, AGES, ATTRIBUTES, EXPRESSIONS, EXTRA_NAMES, INDEX, NAMES

WEIGHTS = {"attribute": 0.3, "further attribute": 0.5, "Male": 1.5, "age": 1.0, "expression": 0.6, "race": 0.3}
ADDED_BY = {"Face_Mask": "mask", "Sunglasses": "sunglasses", "Eyeglasses": "sunglasses", "Blurry": "coarse"}
HIDING = {
    "mask": rules.HIDDEN_BY["mask"],
    "sunglasses": rules.HIDDEN_BY["sunglasses"],
    "surrounded": (*rules.HIDDEN_BY["no crown"], *rules.HIDDEN_BY["no neck"], "Bangs"),
    "shrunk": ("Blurry",),
}


class Objective(nn.Module):
    """Each loss is taken where a label or a teacher gives its target.

    Args:
        alpha: The teachers' weight where there is a label too, which gets the rest. Where there is none, it is 1.
    """

    edges: Tensor
    attribute_weights: Tensor
    hidden: Tensor

    def __init__(self, alpha: float) -> None:
        super().__init__()
        self.alpha = alpha
        weights = torch.full((ATTRIBUTES.stop,), WEIGHTS["attribute"])
        weights[rules.columns(EXTRA_NAMES)], weights[INDEX["Male"]] = WEIGHTS["further attribute"], WEIGHTS["Male"]
        self.register_buffer("attribute_weights", weights, persistent=False)
        self.register_buffer("edges", torch.tensor(AGE_EDGES).float(), persistent=False)
        hidden = np.array([np.isin(NAMES[ATTRIBUTES], names) for names in HIDING.values()])
        self.register_buffer("hidden", torch.tensor(hidden), persistent=False)

    def forward(self, logits: Logits, batch: dict[str, Tensor], done: dict[str, Tensor]) -> dict[str, Tensor]:
        """Return the weighted losses by name.

        Args:
            logits: The model's.
            batch: The fields of `Labels`, and perhaps `taught`: the teachers' estimates, NaN where they have none.
            done: For each of `augment.CHANGES`, the faces that it was done to.
        """
        attributes = batch["attributes"]
        age = losses.age_label_loss(logits.ages, batch["ages"], self.edges)
        expression = losses.partial_label_loss(logits.expressions, batch["expressions"])
        if (taught := batch.get("taught")) is not None:
            soft = torch.where(taught[:, ATTRIBUTES].isnan(), attributes, taught[:, ATTRIBUTES])
            attributes = torch.where(attributes.isnan(), soft, attributes.lerp(soft, self.alpha))
            low, high = batch["ages"].T
            soft = losses.age_distribution_loss(logits.ages, taught[:, AGES].nan_to_num(), self.edges)
            age = self._blended(age, soft, (low == high) & (low >= 0), ~taught[:, AGES.start].isnan())
            soft = F.cross_entropy(logits.expressions, taught[:, EXPRESSIONS].nan_to_num(), reduction="none")
            exact = batch["expressions"].amin(1) == 0
            expression = self._blended(expression, soft, exact, ~taught[:, EXPRESSIONS.start].isnan())
        conditions = torch.stack([done[name] for name in rules.CONDITIONS], dim=1).float()
        each = losses.binary_loss(logits.attributes, self._after(done, attributes))
        terms = {
            "attributes": (each * self.attribute_weights).sum(1),
            "age": WEIGHTS["age"] * age,
            "expression": WEIGHTS["expression"] * ~done["mask"] * expression,
            "conditions": WEIGHTS["attribute"] * losses.binary_loss(logits.conditions, conditions).sum(1),
            "race": WEIGHTS["race"] * F.cross_entropy(logits.race, batch["race"], ignore_index=-1, reduction="none"),
        }
        return {name: term.mean() for name, term in terms.items()}

    def _blended(self, hard: Tensor, soft: Tensor, exact: Tensor, taught: Tensor) -> Tensor:
        """A label that is only a range or a hint counts in full, beside the teachers."""
        return torch.where(taught, torch.where(exact, hard.lerp(soft, self.alpha), hard + soft), hard)

    def _after(self, done: dict[str, Tensor], targets: Tensor) -> Tensor:
        """Return the attributes' targets after augmentation: NaN for what is now hidden, and 1 for what was added."""
        causes = torch.stack([done[name] for name in HIDING], dim=1)
        targets = targets.masked_fill((causes[..., None] & self.hidden).any(1), torch.nan)
        for name, cause in ADDED_BY.items():
            targets[:, INDEX[name]].masked_fill_(done[cause], 1)
        return targets
