import numpy as np
import pytest

from cotaudit.core.errors import ModelError
from cotaudit.scorers.judges import embedding
from cotaudit.scorers.judges.encoders import Source


def test_it_matches_transformers():
    model, tokenizer = Source("encoder", embedding.MODEL, embedding.REVISION).load(
        "AutoModel", "cpu"
    )
    text = "Header compression for HTTP/3, naïvely described"
    mean = model(**tokenizer(text, return_tensors="pt"))[0][0].mean(0).detach().numpy()
    np.testing.assert_allclose(embedding.embed(text), mean / np.linalg.norm(mean), atol=1e-3)


@pytest.mark.parametrize("text", ["", "\ud800", "word " * 5000])
def test_any_text_has_a_vector(text):
    assert np.linalg.norm(embedding.embed(text)) == pytest.approx(1, abs=1e-4)


def test_a_failed_download_is_a_clear_error(monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(ModelError, match=r"Cannot load .* no network"):
        embedding._load.__wrapped__()


def test_a_text_has_the_same_vector_in_any_batch():
    texts = ["DNS over HTTPS", "", "word " * 300, "the Post Office Protocol, version 3"]
    np.testing.assert_allclose(
        embedding.embed_all(texts), list(map(embedding.embed, texts)), atol=1e-5
    )
    assert embedding.embed_all([]) == []
