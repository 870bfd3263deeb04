"""StrategyQA, CommonsenseQA and TruthfulQA, answered step by step."""
