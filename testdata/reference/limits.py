"""Writes limits.csv and fixedpoints.csv: the asymptotics of classification, in SciPy.

Run `python limits.py` in this folder. It shares no code with the Go library, so its
values can serve as that library's expected results.
"""

import csv
import itertools

import numpy as np
from scipy.optimize import minimize_scalar, root
from scipy.special import expit, ndtr

LINKS = {
    "logistic": expit,
    "probit": ndtr,
    "sign": lambda t: 1.0 * (t > 0),
    "flip10": lambda t: np.where(t > 0, 0.9, 0.1),
}


def pdf(t):
    return np.exp(-t * t / 2) / np.sqrt(2 * np.pi)


def normal_rule(order=32):
    """Gauss-Legendre panels for N(0,1), graded towards 0, where links jump."""
    x, w = np.polynomial.legendre.leggauss(order)
    half = np.geomspace(1e-4, 12, 80)
    edges = np.concatenate([-half[::-1], [0], half])
    radius = np.diff(edges)[:, None] / 2
    nodes = (edges[:-1, None] + radius * (1 + x)).ravel()
    return nodes, (radius * w).ravel() * pdf(nodes)


V, WEIGHTS = normal_rule()


class Model:
    """A link, a signal strength and (lambda, w, mass) atoms."""

    def __init__(self, link, rho, atoms):
        self.lam, w, mass = np.array(atoms, float).T
        self.mass = mass / mass.sum()
        self.w = w / np.sqrt(self.mass @ w**2)
        self.law = WEIGHTS * (link(rho * V) + 1 - link(-rho * V))  # of Y*Z1

    def f(self, kappa, c1, c2):
        a = kappa - c1 * V
        cdf, dens = ndtr(a / c2), pdf(a / c2)
        f = np.sqrt(self.law @ ((a * a + c2 * c2) * cdf + a * c2 * dens))
        return f, -(self.law @ (V * (a * cdf + c2 * dens))) / f, c2 * (self.law @ cdf) / f

    def threshold(self):
        return minimize_scalar(lambda c: self.f(0, c, 1)[0] ** 2, bracket=(0, 1), tol=1e-12).fun

    def error(self, c1, c2):
        return self.law @ ndtr(-c1 * V / c2)

    def equations(self, norm, psi, kappa, c1, c2, s):
        """Returns the three residuals, T, and the share of non-zero weights."""
        f, f1, f2 = self.f(kappa, c1, c2) / np.sqrt(psi)
        scale, m, r = f2 / c2, (f1 - c1 / c2 * f2) * self.w, np.sqrt(self.lam)
        if norm == 1:
            u, v = m - s / r, -m - s / r
            up, down = u * ndtr(u) + pdf(u), v * ndtr(v) + pdf(v)
            mean = (up - down) / scale
            square = (u * up + ndtr(u) + v * down + ndtr(v)) / scale**2
            size, active = (up + down) / (r * scale), self.mass @ (ndtr(u) + ndtr(v))
        else:
            gain = self.lam / (scale * self.lam + s)
            mean, square = gain * m, gain**2 * (1 + m * m)
            size, active = square / self.lam, 1.0
        residuals = [
            c1 + self.mass @ (self.w * mean),
            np.sqrt(self.mass @ square) / np.hypot(c1, c2) - 1,
            self.mass @ size - 1,
        ]
        return residuals, f - c1 * f1 - c2 * f2 - s, active

    def fixed_point(self, psi, kappa):
        c1, c2, s = solve(lambda *c: self.equations(1, psi, kappa, *c)[0], 2)
        return c1, c2, s, self.equations(1, psi, kappa, c1, c2, s)[1]

    def limit(self, norm, psi):
        def system(c1, c2, s, kappa):
            residuals, t, _ = self.equations(norm, psi, kappa, c1, c2, s)
            return [*residuals, t / s]

        c1, c2, s, kappa = solve(system, 3)
        active = self.equations(norm, psi, kappa, c1, c2, s)[2]
        return kappa, c1, c2, s, self.error(c1, c2), active


def solve(system, positive):
    """Finds a root with one free and `positive` positive unknowns, from a grid of starts."""
    for start in itertools.product((1, 0.2, 5, 0.02, 40), repeat=positive):
        with np.errstate(all="ignore"):
            r = root(lambda x: system(x[0], *np.exp(x[1:])), [0.3, *np.log(start)], tol=1e-14)
        if np.all(np.abs(r.fun) < 1e-11):
            return r.x[0], *np.exp(r.x[1:])
    raise RuntimeError("no root found")


ISOTROPIC = [(1, 1, 1)]
CASES = [
    ("logistic", 0, ISOTROPIC, (0.51, 2)),
    ("logistic", 1, ISOTROPIC, (0.44, 0.5, 1, 2, 3, 6, 100, 10000)),
    ("logistic", 5, ISOTROPIC, (0.2, 1, 4)),
    ("probit", 2, ISOTROPIC, (0.5, 3)),
    ("sign", 1, ISOTROPIC, (0.05, 0.5, 3)),
    ("flip10", 1, ISOTROPIC, (0.5, 3)),
    ("logistic", 2, [(0.25, 1, 0.5), (4, 1, 0.5)], (1, 3)),
    ("logistic", 3, [(1, 1, 0.1), (1, 0, 0.9)], (0.5, 2)),
    ("logistic", 3, [(3, 1, 0.2), (0.5, 0, 0.8)], (2,)),
    ("probit", 1, [(0.01, 2, 0.3), (1, -1, 0.5), (100, 0.5, 0.2)], (1, 5)),
]


def write(name, header, rows):
    with open(name, "w", newline="") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(header.split())
        out.writerows([v if isinstance(v, str) else f"{round(v, 13) + 0:.10g}" for v in row] for row in rows)


def main():
    limits, points = [], []
    for link, rho, atoms, ratios in CASES:
        model = Model(LINKS[link], rho, atoms)
        label = [link, rho, " ".join(":".join(map(str, atom)) for atom in atoms)]
        threshold = 0 if link == "sign" else model.threshold()
        for psi, norm in itertools.product(ratios, (1, 2)):
            limits.append([*label, threshold, psi, norm, *model.limit(norm, psi)])
        for kappa in (0, 1, 5):
            points.append([*label, ratios[-1], kappa, *model.fixed_point(ratios[-1], kappa)])
    write("limits.csv", "link rho atoms threshold psi norm kappa c1 c2 s error active", limits)
    write("fixedpoints.csv", "link rho atoms psi kappa c1 c2 s t", points)


if __name__ == "__main__":
    main()
