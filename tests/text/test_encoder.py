import numpy as np
from transformers import AutoModel, AutoTokenizer

from captionface.runtime import weights
from captionface.runtime.store import locate
from captionface.text.encoder import TextEncoder
from tests.encoders.test_networks import TEXTS


def test_the_text_encoder_matches_transformers(text_models):
    texts, folder = [text for text in TEXTS if text], locate(weights.MINILM).parent
    inputs = AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="pt")
    expected = AutoModel.from_pretrained(folder)(**inputs).last_hidden_state.detach().numpy()
    tokens, mask = TextEncoder().encode(texts)
    assert np.array_equal(mask, inputs["attention_mask"])
    assert np.abs(tokens - expected)[mask].max() < 1e-3
