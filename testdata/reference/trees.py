"""Writes trees.json: the test errors of a tuned LightGBM on the two problems of the gallery's figure "trees"."""

import json

import lightgbm
import numpy as np

SIZES, COLUMNS, TESTS, TRIALS = [100, 200, 400, 800, 1600], 10, 2000, 10


def friedman(x):
    u = 0.5 + x.T / 12**0.5
    return 10 * np.sin(np.pi * u[0] * u[1]) + 20 * (u[2] - 0.5) ** 2 + 10 * u[3] + 5 * u[4]


def steps(x):
    u = x.T
    return 10 * (u[0] > 0) * (u[1] > -0.5) + 5 * (u[2] > 0.5) + 5 * (u[3] > 0) * (u[4] > 0)


def tuned(x, y):
    """Four folds choose among three sizes of tree, and the number of rounds, as in the benchmarks."""
    common = {"objective": "l2", "learning_rate": 0.05, "feature_fraction": 0.8, "seed": 1, "verbose": -1}

    def score(settings):
        stop = [lightgbm.early_stopping(40, verbose=False)]
        folds = lightgbm.cv(settings, lightgbm.Dataset(x, y), 1500, nfold=4, stratified=False, callbacks=stop)
        errors = next(iter(folds.values()))
        return errors[-1], len(errors), settings

    sizes = [dict(common, num_leaves=leaves, min_data_in_leaf=least) for leaves, least in ((4, 5), (16, 5), (48, 20))]
    _, rounds, settings = min(map(score, sizes), key=lambda scored: scored[0])
    return lightgbm.train(settings, lightgbm.Dataset(x, y), rounds)


def test_error(target, n, rng):
    x = rng.uniform(-(3**0.5), 3**0.5, (n + TESTS, COLUMNS))
    y = target(x) + rng.standard_normal(n + TESTS)
    return np.sqrt(np.mean((tuned(x[:n], y[:n]).predict(x[n:]) - y[n:]) ** 2))


rng, results = np.random.default_rng(1), {}
for target in friedman, steps:
    errors = np.array([[test_error(target, n, rng) for _ in range(TRIALS)] for n in SIZES])
    means, deviations = errors.mean(axis=1), errors.std(axis=1, ddof=1) / TRIALS**0.5
    results[target.__name__] = {"X": SIZES, "Y": means.round(4).tolist(), "StdErr": deviations.round(4).tolist()}
with open("trees.json", "w") as file:
    json.dump(results, file)
