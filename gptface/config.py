"""The settings of GPTFace's training."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from captionface.runtime.settings import Settings, Share
from captionface.training.feature_task import FeatureConfig
from gptface.consensus import ConsensusOptions
from gptface.network import Estimates, GPTFaceShape


class GPTFaceLosses(Settings):
    """The weight of each loss."""

    next_token: NonNegativeFloat = 1
    attributes: NonNegativeFloat = 0.2  # the decoder's states against the caption's attributes
    labels: NonNegativeFloat = 3  # the projection network against the photo's own labels


class StyleOptions(Settings):
    """How the styles are mixed, when the decoder attends to the appearance model's estimates."""

    plain: Share = 0.4  # of a batch; what these two leave is for the style "celeba"
    face2text: Share = 0.1
    recombined: Share = 0.5  # of the plain captions, whose findings are partly drawn at random
    face2text_tokens: PositiveInt = 600  # a description is used if it has only its data's commonest tokens
    simulated: bool = False  # draw the estimates from CelebA's labels, and do not run the appearance model

    def model_post_init(self, context: object) -> None:
        """Raise ValueError if the shares leave nothing."""
        if self.plain + self.face2text >= 1:
            raise ValueError("styles.plain and styles.face2text must add up to less than 1")


class GPTFaceConfig(FeatureConfig):
    """The default recipe, which suits a CPU."""

    run: Path = Path("runs/gptface")
    steps: PositiveInt = 3300
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.05
    validate_every: PositiveInt = 550
    clean_share: Share = 0.7
    projection_steps: NonNegativeInt = 900  # the first steps train the projection network alone, on larger batches
    projection_batch_size: PositiveInt = 128
    projection_rate: PositiveFloat = 0.3  # times the learning rate
    unfreeze_at: Share = 3 / 8  # of the steps, if shape.tune_gpt2
    gpt2_rate: PositiveFloat = 0.05
    whole_vocabulary: bool = False  # otherwise only the tokens of the training captions
    without_words: tuple[str, ...] = ("attractive",)  # captions that hold one are not trained on
    validation_faces: PositiveInt = 320
    shape: GPTFaceShape = GPTFaceShape()
    losses: GPTFaceLosses = GPTFaceLosses()
    layout: Literal["celeba", "table"] = "celeba"
    consensus: ConsensusOptions | None = None  # train on the captions that it chooses, and not on the photos' own
    # By default those of the weights that the run goes on from; or else "appearance" for Multi-Modal CelebA-HQ's
    # captions, and "own" for any others, which are then the only style.
    estimates: Estimates | None = None
    styles: StyleOptions = StyleOptions()
    max_faces: PositiveInt | None = None  # of `data`, those with texts first
    fairface: Path | None = None  # these add faces of all ages, with their estimates
    utkface: Path | None = None
    further_faces: PositiveInt = 6000  # from each of the two

    def model_post_init(self, context: object) -> None:
        """Raise ValueError if settings contradict each other."""
        super().model_post_init(context)
        if self.consensus and (self.layout != "celeba" or self.estimates == "none"):
            raise ValueError("consensus needs CelebA, and estimates to choose by")
