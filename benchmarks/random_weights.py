"""A language model's folder with random weights, to measure speed where no hub can be reached.

    python benchmarks/random_weights.py MODEL FOLDER

MODEL is a hub id, or a folder that holds a config and a tokenizer.
"""

import argparse

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("folder")
    args = parser.parse_args()
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(args.model)
    with torch.device(torch.accelerator.current_accelerator(check_available=True) or "cpu"):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(args.folder)
    AutoTokenizer.from_pretrained(args.model).save_pretrained(args.folder)


if __name__ == "__main__":
    main()
