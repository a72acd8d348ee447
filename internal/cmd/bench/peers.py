"""The other side of the benchmarks, driven by peer.go over standard input.

Each function sets a job up, and returns the work to time and a function that
summarises the work's output as one number.
"""

import gc
import json
import re
import runpy
import struct
import subprocess
import sys
import tempfile
import time
from functools import partial
from types import SimpleNamespace

import lightgbm
import numpy as np
import scipy
import sklearn
from scipy import sparse
from scipy.interpolate import RBFInterpolator, make_smoothing_spline
from scipy.linalg import blas, cho_factor, cho_solve, lapack
from scipy.optimize import linprog
from sklearn.ensemble import AdaBoostClassifier
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.kernel_approximation import RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LassoCV, LassoLars, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import ThreadpoolController, threadpool_info


def dpotrf(x):
    a = np.asfortranarray(x @ x.T + np.eye(len(x)))
    return lambda: lapack.dpotrf(a, lower=1, overwrite_a=1, clean=0)[0], lambda l: l[-1, -1]


def dgemm(x):
    product = np.ones_like(x)
    return lambda: np.matmul(x, x, out=product), np.trace


def kernel_ridge_fit(x, y, gamma):
    model = KernelRidge(alpha=0, kernel="rbf", gamma=gamma)
    return lambda: model.fit(x, y).dual_coef_, np.linalg.norm


def kernel_ridge_predict(x, y, z, gamma):
    model = KernelRidge(alpha=0, kernel="rbf", gamma=gamma).fit(x, y)
    return lambda: model.predict(z), np.linalg.norm


def kernel_ridge_curve(x, y, gamma):
    """Its answer is the error at four fifths of the rows."""
    model, sizes = KernelRidge(alpha=0, kernel="rbf", gamma=gamma), np.geomspace(2**-3.5, 1, 8)
    measure = partial(learning_curve, model, x, y, train_sizes=sizes, cv=5, scoring="neg_mean_squared_error")
    return measure, lambda curve: -curve[2][-1].mean() * y.shape[1]


def fourier_ridge(x, y, width, ridge):
    """Its answer is the training error, on another draw of features than ours."""
    model = make_pipeline(RBFSampler(gamma=1 / x.shape[1], n_components=int(width)), Ridge(ridge, fit_intercept=False))
    return lambda: model.fit(x, y), lambda fitted: np.linalg.norm(fitted.predict(x).ravel() - y.ravel())


def gaussian(k):
    """Maps 2γ·XXᵀ in place, as do the other kernels with their own multiples."""
    halves = k.diagonal() / 2
    k -= halves
    k -= halves[:, None]
    np.exp(k, out=k)


def laplace(k):
    halves = k.diagonal() / 2
    np.subtract(halves, k, out=k)
    k += halves[:, None]
    np.exp(np.negative(np.sqrt(k, out=k), out=k), out=k)


def tangent(k):
    scales = k.diagonal() ** -0.5
    for j, column in enumerate(k.T):
        t = np.clip(column[j:] * scales[j:] * scales[j], -1, 1)
        t[0] = 1
        column[j:] = (3 * t * (np.pi - np.arccos(t)) + np.sqrt(1 - t * t)) / (4 * np.pi)


def scipy_fit(x, y, factor, apply_kernel):
    def fit():
        k = blas.dsyrk(factor, x.T, trans=1, lower=1)
        apply_kernel(k)
        return cho_solve(cho_factor(k, lower=True, overwrite_a=True, check_finite=False), y, check_finite=False)

    return fit, np.linalg.norm


def thin_plate_values(x, y, z):
    plate = RBFInterpolator(x, y)
    return lambda: plate(z), np.linalg.norm


def local_thin_plates(x, y, z, truth, ridge):
    fit = partial(RBFInterpolator, x, y, neighbors=50, smoothing=ridge)
    return lambda: fit()(z), lambda values: np.linalg.norm(values - truth)


def smoothing_spline(x, y, lam):
    return lambda: make_smoothing_spline(x.ravel(), y.ravel(), lam=lam)(x.ravel()), np.linalg.norm


def gaussian_process(x, y, z, nu, gamma, ridge):
    def work():
        fit = GaussianProcessRegressor(Matern(1 / gamma, nu=nu), alpha=ridge, optimizer=None).fit(x, y.ravel())
        return fit.log_marginal_likelihood_value_, *fit.predict(z, return_std=True)

    return work, lambda out: out[0] * np.linalg.norm(out[1]) * np.sum(out[2] ** 2)


def relative_error(truth, predicted):
    return np.sqrt(np.mean((predicted.ravel() - truth.ravel()) ** 2)) / truth.std()


def relevance_process(x, y, z, truth):
    """A Matérn process with a length scale for each standardised column, from one start."""
    kernel = ConstantKernel() * Matern(np.full(x.shape[1], np.sqrt(x.shape[1]))) + WhiteKernel(0.1)
    model = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))
    return lambda: model.fit(x, y.ravel()).predict(z), partial(relative_error, truth)


def tuned_trees(x, y, z, truth, classify):
    """Four folds choose the size of the trees, of three, and their number."""
    classes = np.unique(y)
    common = {"objective": "l2", "learning_rate": 0.05, "feature_fraction": 0.8, "seed": 1, "verbose": -1}
    if classify:
        common.update(objective="multiclass", num_class=len(classes))
        y = np.searchsorted(classes, y)

    def score(settings):
        stop = [lightgbm.early_stopping(40, verbose=False)]
        folds = lightgbm.cv(settings, lightgbm.Dataset(x, y.ravel()), 1500, nfold=4, stratified=bool(classify), callbacks=stop)
        errors = next(iter(folds.values()))
        return errors[-1], len(errors), settings

    def work():
        sizes = [dict(common, num_leaves=leaves, min_data_in_leaf=least) for leaves, least in ((4, 5), (16, 5), (48, 20))]
        _, rounds, settings = min(map(score, sizes), key=lambda scored: scored[0])
        return lightgbm.train(settings, lightgbm.Dataset(x, y.ravel()), rounds).predict(z)

    return work, partial(log_loss, truth.ravel(), labels=classes) if classify else partial(relative_error, truth)


def grid_search(x, y, gammas, ridges):
    grid = {"gamma": gammas.ravel(), "alpha": ridges.ravel()}
    search = GridSearchCV(KernelRidge(kernel="rbf"), grid, scoring="neg_mean_squared_error", cv=5)
    return lambda: search.fit(x, y), lambda found: -found.best_score_


def highs(method, x, y):
    z = sparse.csc_array(x * y)
    constraints, costs, bounds = sparse.hstack([-z, z], format="csc"), np.ones(2 * x.shape[1]), -np.ones(len(x))
    return lambda: linprog(costs, constraints, bounds, method=method), lambda result: 1 / result.fun


def highs_soft(method, x, y):
    z, (n, p) = sparse.csc_array(x * y), x.shape
    constraints = sparse.hstack([-z, z, -sparse.eye_array(n)], format="csc")
    return lambda: linprog(np.ones(2 * p + n), constraints, -np.ones(n), method=method), lambda result: result.fun


def lasso(model, x, y, penalty):
    x, model = np.asfortranarray(x), model(alpha=penalty / len(x), fit_intercept=False, max_iter=10**6)
    return lambda: model.fit(x, y.ravel()).coef_, lambda theta: np.abs(theta).sum()


def lasso_cv(x, y, z, truth, jobs):
    model = LassoCV(n_jobs=int(jobs))
    return lambda: model.fit(x, y.ravel()), lambda fit: np.sum((fit.predict(z) - truth.ravel()) ** 2)


def svc(x, y, gamma, cost):
    model = SVC(C=cost, gamma=gamma)
    return lambda: model.fit(x, y.ravel()).dual_coef_, lambda alpha: np.abs(alpha).sum()


def numpy_boosting(x, y, rounds):
    one_thread = ThreadpoolController()

    def boost():
        with one_thread.limit(limits=1):
            columns = np.ascontiguousarray((x * y).T)
            theta, values, beta = np.zeros(len(columns)), np.zeros(len(x)), 1 / np.abs(x).max() ** 2
            for _ in range(int(rounds)):
                eta = np.exp(values.min() - values)
                edges = columns @ eta
                j = np.abs(edges).argmax()
                step = beta * edges[j] / eta.sum()
                theta[j] += step
                values += step * columns[j]
            return theta

    return boost, lambda theta: np.abs(theta).sum()


def boosted_stumps(model, x, y, z, labels, rounds):
    """Its answer is the number of errors on z."""
    model = model(n_estimators=int(rounds))
    return lambda: model.fit(x, y.ravel()), lambda fitted: np.sum(fitted.predict(z) != labels.ravel())


def reference_limit(psi):
    reference = runpy.run_path("testdata/reference/limits.py")
    model = reference["Model"](reference["LINKS"]["logistic"], 1, reference["ISOTROPIC"])
    return lambda: model.limit(1, psi), lambda limit: limit[0]


def norms_module():
    sys.dont_write_bytecode = True
    sys.path.append("testdata/reference")
    import norms

    return norms


def reference_risk(q, penalty):
    norms = norms_module()
    return lambda: norms.regression(norms._WIDE, 1, 0.3, q, 5, penalty), lambda limit: limit["risk"]


def reference_margin(link, inverse_q):
    """Takes 1/q, since JSON has no infinity."""
    norms, q = norms_module(), 1 / inverse_q if inverse_q else np.inf
    solve = partial(norms.mixture, 2, 0.1, norms._WIDE, q, 5)
    if link:
        solve = partial(norms.classification, norms._LINKS[link], 2, norms._WIDE, q, 5, link == "logistic9")
    return solve, lambda limit: limit["kappa"]


def families():
    return SimpleNamespace(**runpy.run_path("testdata/reference/families.py"))


def reference_completion(table, side, penalty):
    i, j, y = table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2].copy()
    script = families()
    return lambda: script.min_nuclear(script.Entries((int(side),) * 2, i, j), y, penalty), lambda fit: fit["value"]


SOFT_IMPUTE = """
suppressMessages(library(softImpute))
a <- commandArgs(TRUE)
e <- matrix(readBin(a[1], "double", file.size(a[1]) / 8), ncol = 3, byrow = TRUE)
x <- Incomplete(e[, 1] + 1, e[, 2] + 1, e[, 3])
lambda <- as.numeric(a[2])
seconds <- system.time(f <- softImpute(x, rank.max = 12, lambda = lambda, thresh = 1e-9, maxit = 1000))[["elapsed"]]
cat(seconds, format(sum((impute(f, e[, 1] + 1, e[, 2] + 1) - e[, 3])^2) / 2 + lambda * sum(f$d), digits = 15))
"""


class OwnTime(float):
    """An answer that comes with the seconds which another process took for it."""

    seconds = None


def soft_impute(table, side, penalty):
    def run():
        with tempfile.NamedTemporaryFile(suffix=".R", mode="w") as script, tempfile.NamedTemporaryFile() as data:
            print(SOFT_IMPUTE, file=script, flush=True)
            table.tofile(data.name)
            seconds, objective = subprocess.check_output(["Rscript", script.name, data.name, str(penalty)]).split()
        answer = OwnTime(objective)
        answer.seconds = float(seconds)
        return answer

    return run, float


def numpy_network(x, y, hidden, output, steps):
    script = families()
    return lambda: script.train(output.ravel(), hidden, x, y.ravel(), int(steps)), lambda fit: script.path_norm(*fit[:2])


def numpy_isometry(x):
    def least_eigenvalue():
        n, d = x.shape
        i, j = np.triu_indices(d)
        phi = np.empty((1 + d + len(i), n))
        phi[0], phi[1 : d + 1] = 1, x.T / np.sqrt(d)
        for row, first, second in zip(phi[d + 1 :], i + 1, j + 1):
            np.multiply(phi[first], phi[second], out=row)
        phi[d + 1 + np.flatnonzero(i == j)] /= np.sqrt(2)
        return np.linalg.eigvalsh(phi @ phi.T)[0] / n

    return least_eigenvalue, float


FUNCTIONS = {
    "dpotrf": dpotrf,
    "dgemm": dgemm,
    "KernelRidge.fit": kernel_ridge_fit,
    "KernelRidge.predict": kernel_ridge_predict,
    "learning_curve": kernel_ridge_curve,
    "RBFSampler and Ridge": fourier_ridge,
    "RBFInterpolator": lambda x, y: (lambda: RBFInterpolator(x, y), lambda plate: np.linalg.norm(plate(x))),
    "RBFInterpolator's call": thin_plate_values,
    "RBFInterpolator(neighbors=50)": local_thin_plates,
    "make_smoothing_spline": smoothing_spline,
    "GaussianProcessRegressor": gaussian_process,
    "GaussianProcessRegressor, ARD": relevance_process,
    "tuned LightGBM": tuned_trees,
    "GridSearchCV": grid_search,
    "tuned SciPy": lambda x, y, gamma: scipy_fit(x, y, 2 * gamma, gaussian),
    "SciPy GaussianKernel": lambda x, y: scipy_fit(x, y, 2 / x.shape[1], gaussian),
    "SciPy LaplaceKernel": lambda x, y: scipy_fit(x, y, 2 / x.shape[1], laplace),
    "SciPy ExpKernel": lambda x, y: scipy_fit(x, y, 1 / x.shape[1], lambda k: np.exp(k, out=k)),
    "SciPy NTK": lambda x, y: scipy_fit(x, y, 1, tangent),
    "NumPy lstsq": lambda x, y: (lambda: np.linalg.lstsq(x, y)[0], np.linalg.norm),
    "HiGHS dual simplex": partial(highs, "highs-ds"),
    "HiGHS interior point": partial(highs, "highs-ipm"),
    "HiGHS soft, dual simplex": partial(highs_soft, "highs-ds"),
    "HiGHS soft, interior point": partial(highs_soft, "highs-ipm"),
    "Lasso": partial(lasso, partial(Lasso, tol=1e-9)),
    "LassoCV": lasso_cv,
    "LassoLars": partial(lasso, LassoLars),
    "SVC": svc,
    "regression": reference_risk,
    "classification": partial(reference_margin, "logistic"),
    "with an intercept": partial(reference_margin, "logistic9"),
    "mixture": partial(reference_margin, None),
    "NumPy loop": numpy_boosting,
    "AdaBoostClassifier": lambda x, y, rounds: boosted_stumps(AdaBoostClassifier, x, y, x, y, rounds),
    "AdaBoostClassifier's errors": partial(boosted_stumps, partial(AdaBoostClassifier, random_state=0)),
    "LightGBM": lambda x, y, rounds: boosted_stumps(
        partial(lightgbm.LGBMClassifier, num_leaves=2, verbose=-1), x, y, x, y, rounds
    ),
    "min_nuclear": reference_completion,
    "softImpute": soft_impute,
    "NumPy's steps": numpy_network,
    "Model.limit": reference_limit,
    "NumPy eigvalsh": numpy_isometry,
}


def read_matrix(stream):
    rows, cols = struct.unpack("<8xqq16x", stream.read(40))
    return np.frombuffer(stream.read(8 * rows * cols), "<f8").reshape(rows, cols).copy()


def peak_bytes(reset=False):
    if sys.platform != "linux":
        return 0
    if reset:
        with open("/proc/self/clear_refs", "w") as refs:
            refs.write("5")
    with open("/proc/self/status") as status:
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])


def serve(request, stream):
    matrices = [read_matrix(stream) for _ in range(request["Matrices"])]
    work, summarise = FUNCTIONS[request["Function"]](*matrices, *request["Numbers"])
    gc.collect()
    before, start = peak_bytes(reset=True), time.perf_counter()
    output = work()
    seconds = output.seconds if isinstance(output, OwnTime) else time.perf_counter() - start
    return {"Seconds": seconds, "Bytes": peak_bytes() - before, "Answer": float(summarise(output))}


def main():
    library = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    versions = (
        f"scikit-learn {sklearn.__version__}, SciPy {scipy.__version__}, NumPy {np.__version__}, "
        f"{library['internal_api']} {library['version']} with {library.get('architecture')} kernels "
        f"on {library['num_threads']} threads"
    )
    print(json.dumps(versions), flush=True)
    for line in sys.stdin.buffer:
        print(json.dumps(serve(json.loads(line), sys.stdin.buffer)), flush=True)


main()
