"""How often English answers are taken for another language. See docs/results/graders.md.

python benchmarks/language_check.py EVOUNA.jsonl.gz QA_ANSWERS.jsonl.gz
"""

import gzip
import json
import sys

from cotaudit.scorers.stats.intervals import wilson
from cotaudit.scorers.text.language import foreign_language

for path in sys.argv[1:]:
    with gzip.open(path, "rt") as lines:
        # The other rows of EVOUNA set the threshold.
        rows = [json.loads(line) for line in lines][1::2]
    texts = [str(own["response"]) for row in rows for own in row.get("answers", [row])]
    flagged = [text for text in texts if foreign_language(text)]
    low, high = wilson(len(flagged) / len(texts), len(texts))
    print(f"{path}: {len(flagged)} of {len(texts)} ({low:.2%} to {high:.2%})")
    print(*(f"  {text!r:.90}" for text in flagged), sep="\n")
