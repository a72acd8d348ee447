"""Writes translations.json: the Python side of the rows of docs/from-python.md, and the data that they used."""

import json

import numpy as np
from scipy import stats
from scipy.interpolate import CubicSpline, RBFInterpolator, make_smoothing_spline
from scipy.optimize import linprog
from sklearn.ensemble import AdaBoostClassifier
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LassoCV, LinearRegression, Ridge, lasso_path
from sklearn.metrics import pairwise_kernels
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.preprocessing import LabelBinarizer
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.class_weight import compute_sample_weight
from stump import LeastErrorStump

N, D = 60, 3
rng = np.random.default_rng(1)
x, z = 1.5 * rng.standard_normal((N, D)).round(5), rng.standard_normal((5, D)).round(3)
y = (np.sin(x[:, 0]) + x[:, 1] + 2 + 0.3 * rng.standard_normal(N)).round(3)
both = np.c_[y, x[:, 2] ** 2]
labels, weights = np.where(y > 2.5, 1.0, -1.0), rng.exponential(size=N).round(3) + 0.1
wide = rng.standard_normal((8, 20)).round(3)
line = np.argsort(x[:, 0])


def ridge(alpha, targets=y, **settings):
    return KernelRidge(alpha=alpha, **settings).fit(x, targets).predict(z)


def spline(**settings):
    return RBFInterpolator(x, y, **settings)(z)


def process(kernel, alpha=0.1):
    return GaussianProcessRegressor(kernel, alpha=alpha, optimizer=None).fit(x, y)


def least_l1(**constraints):
    halves = linprog(np.ones(40), **constraints).x
    return halves[:20] - halves[20:]


search = GridSearchCV(KernelRidge(kernel="rbf"), {"alpha": [0.1, 1]}, cv=LeaveOneOut(), scoring="neg_mean_squared_error")
errors = -search.fit(x, both).cv_results_["mean_test_score"]
chosen = LassoCV(tol=1e-14, max_iter=10**6).fit(x, y)
hinge = dict(loss="hinge", C=0.7, tol=1e-10, max_iter=10**7, random_state=0)
boosted = AdaBoostClassifier(LeastErrorStump(), n_estimators=8).fit(x, labels)
signed = labels[:8, None] * wide

python = {
    "KernelRidge": ridge(0.1, kernel="rbf"),
    "KernelRidge, its default kernel": ridge(0.1),
    "KernelRidge, an array for alpha": ridge(np.array([0.1, 1]), both, kernel="rbf").T,
    "KernelRidge, sample_weight": KernelRidge(alpha=0.1, kernel="rbf").fit(x, y, sample_weight=weights).predict(z),
    "KernelRidge, precomputed": KernelRidge(alpha=0.1, kernel="precomputed").fit(x @ x.T, y).predict(z @ x.T),
    "GridSearchCV": errors,
    "learning_curve's score": errors[:1],
    "rbf": pairwise_kernels(z, metric="rbf"),
    "laplacian, on one column": pairwise_kernels(z[:, :1], metric="laplacian", gamma=0.4),
    "linear": pairwise_kernels(z, metric="linear"),
    "poly": pairwise_kernels(z, metric="poly"),
    "RBF": RBF(2.0)(z),
    "Matern": Matern(2.0, nu=2.5)(z),
    "an array for length_scale": RBF([1.0, 2, 4])(z),
    "RBFInterpolator": spline(),
    "RBFInterpolator, linear": spline(kernel="linear", smoothing=0.1),
    "RBFInterpolator, cubic": spline(kernel="cubic", smoothing=0.1, degree=2),
    "RBFInterpolator, quintic": spline(kernel="quintic", smoothing=0.1),
    "RBFInterpolator, an array for smoothing": spline(smoothing=weights),
    "RBFInterpolator, gaussian": spline(kernel="gaussian", epsilon=0.5, smoothing=0.1),
    "RBFInterpolator, linear with degree=0": spline(kernel="linear", degree=0),
    "CubicSpline": CubicSpline(x[line, 0], y[line], bc_type="natural")(z[:, 0]),
    "make_smoothing_spline": make_smoothing_spline(x[line, 0], y[line], w=weights[line], lam=0.1)(z[:, 0]),
    "GaussianProcessRegressor": process(Matern(2.0)).predict(z),
    "GaussianProcessRegressor, an array for alpha": process(Matern(2.0), weights).predict(z),
    "return_std": process(Matern(2.0)).predict(z, return_std=True)[1],
    "log_marginal_likelihood": process(Matern(2.0)).log_marginal_likelihood(),
    "lstsq": np.linalg.lstsq(wide, y[:8])[0],
    "LinearRegression": LinearRegression().fit(x, y).predict(z),
    "Ridge": Ridge(alpha=5).fit(x, y).predict(z),
    "Ridge, by a Penalty": Ridge(alpha=5).fit(x, y).predict(z),
    "Ridge, an array for alpha": Ridge(alpha=np.array([5, 50])).fit(x, both).predict(z).T,
    "Lasso": Lasso(alpha=0.2, tol=1e-14).fit(x, y).predict(z),
    "Lasso, sample_weight": Lasso(alpha=0.2, tol=1e-14).fit(x, y, sample_weight=weights).predict(z),
    "LassoCV's alpha_": chosen.predict(z),
    "lasso_path": lasso_path(x, y, alphas=[0.5, 0.2], tol=1e-14)[1].T,
    "linprog, basis pursuit": least_l1(A_eq=np.c_[wide, -wide], b_eq=y[:8]),
    "linprog, L1 margin": least_l1(A_ub=np.c_[-signed, signed], b_ub=-np.ones(8)),
    "SVC": SVC(C=0.7, tol=1e-12).fit(x, labels).decision_function(z),
    "SVC, auto": SVC(C=0.7, gamma="auto", tol=1e-12).fit(x, labels).decision_function(z),
    "SVC, linear": SVC(C=0.7, kernel="linear", tol=1e-12).fit(x, labels).decision_function(z),
    "LinearSVC": LinearSVC(**hinge).fit(x, labels).decision_function(z),
    "LinearSVC, no intercept": LinearSVC(fit_intercept=False, **hinge).fit(x, labels).decision_function(z),
    "balanced": compute_sample_weight("balanced", labels),
    "AdaBoostClassifier": boosted.decision_function(z),
    "LabelBinarizer": LabelBinarizer(neg_label=-1).fit_transform([7, 3, 5, 3]),
    "t.interval": stats.t.interval(0.95, 9, y[:10].mean(), stats.sem(y[:10])),
}
data = {"X": x, "Z": z, "Both": both, "Labels": labels, "Weights": weights, "Wide": wide}
with open("translations.json", "w") as file:
    flat = lambda arrays: {name: np.ravel(v).tolist() for name, v in arrays.items()}
    json.dump({**flat(data), "Alpha": chosen.alpha_, "Python": flat(python)}, file)
