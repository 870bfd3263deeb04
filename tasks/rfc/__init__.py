"""The RFC hallucination benchmark and its data builders."""
