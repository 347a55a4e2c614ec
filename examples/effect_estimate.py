"""Learn a graph, then estimate an effect with DoWhy. Needs `pip install ".[dowhy]"`."""

import numpy as np
import pandas as pd

import akci
from akci_adapters.dowhy import estimate_effect

TRUE_EFFECT = 1.5

# Sicker patients get a higher dose and recover less, which hides what the dose does.
severity, weight, dose_noise, recovery_noise = np.random.default_rng(0).normal(size=(4, 3_000))
dose = severity + weight + dose_noise
recovery = TRUE_EFFECT * dose - 6 * severity + recovery_noise
table = pd.DataFrame({"severity": severity, "weight": weight, "dose": dose, "recovery": recovery})

result = akci.discover(table)
effect = estimate_effect(
    result, table, "dose", "recovery", method_name="backdoor.linear_regression"
)

print(result.edges[["source", "kind", "target"]].to_string(index=False, header=False))
print(f"true effect: {TRUE_EFFECT:.2f}")
print(f"slope that ignores the graph: {np.polyfit(dose, recovery, 1)[0]:.2f}")
print(f"estimate: {effect.value:.2f}")
print(f"unoriented edges that it rests on: {list(effect.unoriented)}")
