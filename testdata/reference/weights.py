"""Writes weights.json: scikit-learn's fits with sample_weight, and the rows that they were fitted to."""

import json

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import Lasso
from sklearn.svm import SVC
from stump import LeastErrorStump

rng = np.random.default_rng(1)
x = rng.standard_normal((60, 4)).round(3)
y = (x[:, 0] - 2 * x[:, 1] + 3 + rng.standard_normal(60)).round(3)
labels, weights = np.where(y > 5, 1.0, -1.0), rng.exponential(size=60).round(3) + 0.01
columns = np.array([1, 0.2, 30, 2])


def decisions(model):
    return model.fit(x, labels, sample_weight=weights).decision_function(x)


def lasso(table):
    model = Lasso(alpha=8 / weights.sum(), tol=1e-14, max_iter=10**6)
    return model.fit(table, y, sample_weight=weights).predict(table)


boosted = AdaBoostClassifier(LeastErrorStump(), n_estimators=12).fit(x, labels, sample_weight=weights)
results = {
    "X": x.ravel(), "Y": y, "Labels": labels, "Rows": weights, "Columns": columns,
    "Linear": decisions(SVC(kernel="linear", C=0.7, tol=1e-12)),
    "Gaussian": decisions(SVC(C=0.7, gamma=0.25, tol=1e-12)),
    "Balanced": SVC(C=0.7, gamma=0.25, tol=1e-12, class_weight="balanced").fit(x, labels).decision_function(x),
    "Lasso": lasso(x),
    "ScaledLasso": lasso(x / columns),
    "Boosted": sum(a / 2 * stump.predict(x) for a, stump in zip(boosted.estimator_weights_, boosted.estimators_)),
}
with open("weights.json", "w") as file:
    json.dump({name: v.tolist() for name, v in results.items()}, file)
