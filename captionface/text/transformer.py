"""A text encoder of the BERT family, BLIP or CLIP, from the hub or a folder. No code of the repository's is run."""

from typing import Any

import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn

from captionface.errors import WeightsError
from captionface.runtime.store import cached_first, hub_failure

TOWERS = ("BlipTextModel", "CLIPTextModel")  # the text side of a model that has an image side too


def _load(name: str) -> tuple[Any, dict[str, Any], Any]:
    """Load a model, and return it with transformers' loading report and its tokenizer."""
    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    # Each of BLIP's tasks keeps its text side under another name, which only the task's own class knows.
    blip = config.model_type.startswith("blip") and config.architectures
    kind: Any = getattr(transformers, config.architectures[0]) if blip else transformers.AutoModel
    whole, report = kind.from_pretrained(name, dtype=torch.float32, output_loading_info=True, trust_remote_code=False)
    return whole, report, transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)


class Transformer(nn.Module):
    """Token ids and their mask [batch, tokens] -> features [batch, tokens, width].

    Args:
        name: A repository on the hub, or a folder.

    Raises:
        WeightsError: If the model does not load, or lacks some of its weights.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            whole, report, tokenizer = cached_first(lambda: _load(name))
        except Exception as error:  # transformers passes on the errors of the hub's client and of every file format
            cause = hub_failure(error) or str(error).splitlines()[0]
            raise WeightsError(f"{name}: not a text encoder that loads ({cause})") from error
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise WeightsError(f"{name}: its weights lack {missing[0]}")
        self.model: Any = next((part for part in whole.modules() if type(part).__name__ in TOWERS), whole)
        if getattr(self.model, "pooler", None) is not None:
            self.model.pooler = None  # unused, and random where the checkpoint has none
        self.tokenizer: Tokenizer = tokenizer.backend_tokenizer
        self.padding_id: int = tokenizer.pad_token_id or 0
        self.max_tokens: int = min(tokenizer.model_max_length, self.model.config.max_position_embeddings)
        self.width: int = self.model.config.hidden_size

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor]:
        """Return the last layer's token features."""
        return (self.model(input_ids=ids, attention_mask=mask.long())[0],)
