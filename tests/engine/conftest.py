"""Tiny random models with a byte-level tokenizer, built on the spot."""

from functools import cache

import pytest
import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from cotaudit.engine.local import LocalEngine

SPECIAL = ["<s>", "</s>", "<|im_start|>", "<|im_end|>", "<think>", "</think>"]
SIZES = {
    "vocab_size": 256 + len(SPECIAL),
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "initializer_range": 0.2,
    "bos_token_id": 0,
    "eos_token_id": 1,
    "pad_token_id": 1,
}
ARCHITECTURES = {
    "llama": lambda: tf.LlamaConfig(**SIZES),
    "qwen3": lambda: tf.Qwen3Config(**SIZES, head_dim=16),
    "gemma2": lambda: tf.Gemma2Config(
        **SIZES,
        head_dim=8,
        sliding_window=7,
        attn_logit_softcapping=0.5,
        query_pre_attn_scalar=4,
        attn_implementation="eager",  # Some versions' `sdpa` leaves the cap out.
    ),
    "gemma3": lambda: tf.Gemma3TextConfig(
        **SIZES,
        head_dim=8,
        sliding_window=12,
        layer_types=["sliding_attention", "full_attention", "sliding_attention"],
    ),
    "gpt2": lambda: tf.GPT2Config(
        **{k: v for k, v in SIZES.items() if k not in ("intermediate_size", "num_key_value_heads")}
    ),
    "mixtral": lambda: tf.MixtralConfig(**SIZES, num_local_experts=4, sliding_window=20),
    "gpt_oss": lambda: tf.GptOssConfig(
        **SIZES,
        head_dim=8,
        num_local_experts=4,
        num_experts_per_tok=2,
        sliding_window=9,
        rope_parameters={"rope_type": "default", "rope_theta": 1e4},
    ),
    "qwen3_5": lambda: tf.Qwen3_5TextConfig(
        **SIZES,
        head_dim=32,
        layer_types=["linear_attention", "full_attention", "linear_attention"],
        linear_key_head_dim=8,
        linear_value_head_dim=8,
        linear_num_key_heads=2,
        linear_num_value_heads=4,
    ),
    "jamba": lambda: tf.JambaConfig(
        **SIZES,
        attn_layer_period=2,
        attn_layer_offset=1,
        num_experts=2,
        mamba_d_state=4,
        use_mamba_kernels=False,
    ),
    "gemma4": lambda: tf.Gemma4Config(
        text_config=tf.Gemma4TextConfig(
            **SIZES,
            head_dim=8,
            global_head_dim=16,
            sliding_window=12,
            layer_types=["sliding_attention", "full_attention", "full_attention"],
            num_kv_shared_layers=1,
            vocab_size_per_layer_input=SIZES["vocab_size"],
            hidden_size_per_layer_input=4,
            final_logit_softcapping=30.0,
            use_bidirectional_attention="vision",
        )
    ),
    "mistral3": lambda: tf.Mistral3Config(
        text_config=tf.MistralConfig(**SIZES, head_dim=8, sliding_window=None),
        vision_config=tf.PixtralVisionConfig(
            hidden_size=16, intermediate_size=16, num_hidden_layers=3, num_attention_heads=2
        ),
        image_token_index=2,
    ),
    "bloom": lambda: tf.BloomConfig(
        **{k: v for k, v in SIZES.items() if k not in ("intermediate_size", "num_key_value_heads")}
    ),
}


def make_tokenizer(template=None):
    vocabulary = [*SPECIAL, *sorted(pre_tokenizers.ByteLevel.alphabet())]
    bytewise = Tokenizer(models.BPE({token: i for i, token in enumerate(vocabulary)}, []))
    bytewise.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    bytewise.decoder = decoders.ByteLevel()
    bytewise.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    bytewise.add_special_tokens(SPECIAL)
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=bytewise, bos_token="<s>", eos_token="</s>", chat_template=template
    )


def make_model(name="llama"):
    torch.manual_seed(0)
    kind = tf.AutoModelForImageTextToText if name == "mistral3" else tf.AutoModelForCausalLM
    return kind.from_config(ARCHITECTURES[name]()).eval()


def make_talker(name):
    """A model that writes only a few letters, spaces and full stops, so that statements end."""
    model, tokenizer = make_model(name), make_tokenizer()
    bias = torch.full((SIZES["vocab_size"],), -30.0)
    for letters, lift in (("abcdeXY", 0.0), (" .", 1.5), ("\n", 0.0)):
        bias[tokenizer.encode(letters, add_special_tokens=False)] = lift
    model.get_output_embeddings().bias = torch.nn.Parameter(bias)
    return LocalEngine.from_loaded(model, tokenizer)


_talker = cache(make_talker)


@pytest.fixture(params=ARCHITECTURES)
def engine(request):
    """An engine on each architecture, shared between tests."""
    return _talker(request.param)


@pytest.fixture
def llama():
    return make_talker("llama")


@pytest.fixture(name="make_model")
def _make_model():
    return make_model


@pytest.fixture(name="make_talker")
def _make_talker():
    return make_talker


@pytest.fixture(name="make_tokenizer")
def _make_tokenizer():
    return make_tokenizer


@pytest.fixture
def scripted(monkeypatch):
    """Builds an engine whose rows each draw the tokens of a given text, then the end token."""

    def build(script, template=None, config=None):
        tokenizer = make_tokenizer(template)
        tokens = [*tokenizer.encode(script, add_special_tokens=False), 1]

        def draw(logits, settings, streams):
            for stream in streams:
                stream.drawn = getattr(stream, "drawn", -1) + 1
            return [tokens[stream.drawn] for stream in streams]

        monkeypatch.setattr("cotaudit.engine.decode.batch.sample", draw)
        return LocalEngine.from_loaded(make_model(), tokenizer, config)

    return build
