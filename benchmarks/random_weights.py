"""A language model's folder with random weights, to measure speed where no hub can be reached.

    python benchmarks/random_weights.py FOLDER [--tiny]

It has the shape of SmolLM2-1.7B. Its tokenizer is trained on this repository's replies.
"""

import argparse
import json
from pathlib import Path

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import AutoModelForCausalLM, LlamaConfig, PreTrainedTokenizerFast

REPLIES = Path(__file__).parent / "data" / "corpus" / "development-thinking.jsonl"
SMOLLM2 = {"vocab_size": 49152, "hidden_size": 2048, "intermediate_size": 8192}
SMOLLM2 |= {"num_hidden_layers": 24, "num_attention_heads": 32}
TINY = {"vocab_size": 2048, "hidden_size": 32, "intermediate_size": 48}
TINY |= {"num_hidden_layers": 4, "num_attention_heads": 2}
START, END = "<|im_start|>", "<|im_end|>"
TEMPLATE = """{% for turn in messages %}<|im_start|>{{ turn.role }}
{{ turn.content }}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


def tokenizer_of(size):
    texts = [json.loads(line)["response"] for line in REPLIES.read_bytes().splitlines()]
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(texts, size, show_progress=False, special_tokens=[START, END])
    return PreTrainedTokenizerFast(
        tokenizer_object=trained._tokenizer, eos_token=END, pad_token=END, chat_template=TEMPLATE
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--tiny", action="store_true", help="a few small layers")
    args = parser.parse_args()
    torch.manual_seed(0)
    config = LlamaConfig(
        **(TINY if args.tiny else SMOLLM2),
        max_position_embeddings=8192,
        tie_word_embeddings=True,
        bos_token_id=0,
        eos_token_id=1,
    )
    with torch.device(torch.accelerator.current_accelerator(check_available=True) or "cpu"):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(args.folder)
    tokenizer_of(config.vocab_size).save_pretrained(args.folder)


if __name__ == "__main__":
    main()
