"""Writes splines.json: splines by SciPy, and Gaussian processes by scikit-learn."""

import json

import numpy as np
from scipy.interpolate import CubicSpline, RBFInterpolator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

rng = np.random.default_rng(16)
x, new = rng.uniform(size=(30, 2)).round(3), rng.uniform(-0.2, 1.2, size=(6, 2)).round(3)
y = (np.sin(4 * x[:, 0]) + x[:, 1] ** 2 + 0.1 * rng.normal(size=30)).round(3)
weights = rng.uniform(0.2, 5, size=30).round(2)
knots = np.cumsum(rng.uniform(0.5, 1.5, size=30)).round(2)
between = np.linspace(knots[0], knots[-1], 7).round(2)

cases = []
for power, name in {1: "linear", 2: "thin_plate_spline", 3: "cubic", 5: "quintic"}.items():
    for degree, ridge, weighted in [(power // 2, 0, False), (3, 0, False), (power // 2, 0.01, False), (2, 0.01, True)]:
        fit = RBFInterpolator(x, y, kernel=name, degree=degree, smoothing=ridge / weights if weighted else ridge)
        cases.append(dict(Power=power, Degree=degree, Ridge=ridge, Weighted=weighted, Mean=fit(new).tolist()))

for nu in [0.5, 1.5, 2.5, 3.5]:
    for ridge, weighted in [(0, False), (0.02, False), (0.02, True)]:
        alpha = ridge / weights if weighted else ridge
        fit = GaussianProcessRegressor(Matern(length_scale=1 / 3, nu=nu), alpha=alpha, optimizer=None).fit(x, y)
        mean, spread = fit.predict(new, return_std=True)
        if nu <= 2.5 or ridge > 0:  # for any other ν, scikit-learn moves equal rows a little apart
            cases.append(dict(Nu=nu, Gamma=3, Ridge=ridge, Weighted=weighted, Mean=mean.tolist(),
                              Variance=(spread**2).tolist(), LogLikelihood=fit.log_marginal_likelihood_value_))

head = dict(X=x.ravel(), New=new.ravel(), Y=y, Weights=weights, Knots=knots, Between=between,
            Natural=CubicSpline(knots, y, bc_type="natural")(between))
with open("splines.json", "w") as out:
    out.write("{\n" + "".join(f'"{key}": {json.dumps(v.tolist())},\n' for key, v in head.items()))
    out.write('"Cases": [\n' + ",\n".join(map(json.dumps, cases)) + "\n]}\n")
