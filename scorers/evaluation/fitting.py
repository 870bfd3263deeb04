"""All that is learnt about one part, from the validation split alone."""

import numpy as np

from ..detectors.registry import COMBINED
from ..stats.ranking import Flags, Floats
from .combined import Combination, fit_combined
from .rules import Rule, Stored, fit_rule
from .sheet import Columns, Sheet


class Fit(Stored):
    rules: dict[str, Rule]
    combined: Combination | None

    def scores(self, name: str, columns: Columns) -> Floats:
        """What the detector's rule applies to: its score in the chosen layer, sign unchanged."""
        if name == COMBINED and self.combined:
            return self.combined.scores(columns)
        column = columns[name]
        return np.where(np.isnan(column.scores), np.nan, column.at(self.rules[name].layer))


def fit_part(sheet: Sheet, part: str, validation: Flags) -> Fit:
    columns = {name: column.take(validation) for name, column in sheet.parts[part].items()}
    labels, groups = sheet.labels[validation], sheet.groups[validation]
    rules = {
        name: rule for name, column in columns.items() if (rule := fit_rule(column, labels, groups))
    }
    combination = None
    if fitted := fit_combined(columns, labels, groups):
        combination, rules[COMBINED] = fitted
    return Fit(rules=rules, combined=combination)
