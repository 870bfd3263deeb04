from .entailment import Entailment


class NliJudge:
    def __init__(self, model_id="x"):
        self.name = "nli"
        self.model = Entailment(model_id)
