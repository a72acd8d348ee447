"""A weak learner for scikit-learn's AdaBoostClassifier."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class LeastErrorStump(ClassifierMixin, BaseEstimator):
    """The stump of least weighted error. scikit-learn's own trees minimise Gini's impurity instead."""

    def fit(self, x, y, sample_weight):
        self.classes_, largest = np.unique(y), -1
        for j, column in enumerate(x.T):
            values = np.unique(column)
            for cut in np.r_[-np.inf, (values[1:] + values[:-1]) / 2]:
                edge = sample_weight * y @ np.where(column > cut, 1, -1)
                if abs(edge) > largest + 1e-12:
                    largest, self.stump_ = abs(edge), (j, cut, np.sign(edge))
        return self

    def predict(self, x):
        j, cut, sign = self.stump_
        return sign * np.where(x[:, j] > cut, 1, -1)
