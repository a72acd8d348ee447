"""Writes norms_regression.csv and norms_classification.csv: the limits in every norm.

Run `python norms.py` in this folder. Atoms are (lambda, w, mass), normalised here.
Every equation is solved by bracketing, so no function takes a starting point.
"""

import functools
import math

import numpy as np
from numpy.polynomial.legendre import Legendre, leggauss
from scipy.optimize import brentq
from scipy.special import expit, ndtr

from limits import LINKS, pdf, write

__all__ = ["regression", "recovery", "classification", "threshold", "mixture"]

_GAUSS = leggauss(10)


def _panels(left, right, rule=_GAUSS):
    """Nodes and weights of a rule on each panel, along a new last axis."""
    radius = (right - left)[..., None] / 2
    return left[..., None] + radius * (1 + rule[0]), radius * rule[1]


class _Root:
    """Finds the roots of a series of rising functions, each from the one before.

    Returns -limit or limit where the sign has not changed by then.
    """

    def __init__(self, limit):
        self.limit, self.x, self.slope = limit, 0.0, 1.0

    def __call__(self, f):
        f = functools.cache(f)
        a = b = self.x
        step = -math.copysign(min(1.1 * abs(f(a)) / self.slope + 1e-13, 1), f(a))
        while f(b) != 0 and (f(a) > 0) == (f(b) > 0):
            a, b = b, min(max(b + step, -self.limit), self.limit)
            if a == b:
                return b
            step *= 3
        if f(b) != 0:
            self.slope = (f(b) - f(a)) / (b - a) if abs(b - a) > 1e-9 else self.slope
            b = brentq(f, a, b, xtol=1e-13, maxiter=200)
        self.x = b
        return b


def _prox(z, log_a, q):
    """For z >= 0, the t with t + a t^(q-1) = z, then z - t and dt/dz."""
    log_z = np.log(np.maximum(z, 1e-300))
    x = np.minimum(log_z, (log_z - log_a) / (q - 1))
    for _ in range(100):  # Newton in log t: convex, so it falls to the root
        t, rest = np.exp(x - log_z), np.exp(log_a + (q - 1) * x - log_z)
        miss, slope = np.log(t + rest), t + (q - 1) * rest
        if np.max(miss) < 1e-14 * (q + np.max(np.abs(log_a))):
            break
        x = x - miss * (t + rest) / slope
    return z * t, z * rest, t / slope


class _Weights:
    """The law of t = prox(centre + sd G), with a = exp(q x) / lambda: a row per atom.

    At q = inf the prox clips at exp(-x).
    """

    def __init__(self, lam, mass, centre, sd, x, q):
        sign, centre, sd = np.copysign(1, centre)[:, None], np.abs(centre)[:, None], sd[:, None]
        if q == 1 or q == math.inf:
            knee = math.exp(x) / lam[:, None] if q == 1 else np.full_like(sd, math.exp(-x))
            marks = knee
        else:  # grade towards 0 and towards the knee, where dt/dz = 1/2
            log_a = q * x - np.log(lam)[:, None]
            knee = np.exp(np.clip((log_a + math.log(q - 1)) / (2 - q or 1), -300, 300)) * q / (q - 1)
            near = 3.0 ** -np.arange(1, math.log(max(q, 1 / (q - 1)), 3) + 2)
            marks = np.hstack([knee * np.r_[1 - near, 1, 1 + near], sd * 3.0 ** -np.arange(1, 17)])
        low = np.maximum(-centre / sd, -10)  # integrate over z >= 0, then mirror
        edges = np.hstack([np.clip((marks - centre) / sd, low, 10), low + (10 - low) * np.linspace(0, 1, 15)])
        edges.sort()
        g, width = (v.reshape(len(lam), -1) for v in _panels(edges[:, :-1], edges[:, 1:]))
        z, mirror = np.maximum(centre + sd * g, 0), -g - 2 * centre / sd
        if q == 1:
            t, rest, slope = np.maximum(z - knee, 0), np.minimum(z, knee), z > knee
        elif q == math.inf:
            t, rest, slope = np.minimum(z, knee), np.maximum(z - knee, 0), z < knee
        else:
            t, rest, slope = _prox(z, log_a, q)
        up, down = width * pdf(g), width * pdf(mirror)
        total = (up + down).sum(1, keepdims=True)
        up, down = up / total, down / total
        miss = np.where(t > rest, sd * g - rest, t - centre)  # t - centre, without cancellation
        mean = ((up - down) * t).sum(1, keepdims=True)
        self.mean = (sign * mean).ravel()
        self.variance = (up * (t - mean) ** 2 + down * (t + mean) ** 2).sum(1)
        self.square_miss = (up * miss**2 + down * (t + centre) ** 2).sum(1)
        self.df = float(mass @ ((up + down) * slope).sum(1))
        self.active = self.df if q == 1 else 1.0
        self._t, self._law, self._x, self._q = t, mass[:, None] * (up + down), x, q

    def norm(self):
        if self._q == math.inf:
            return math.exp(-self._x)
        top = self._t.max() or 1
        return float(top * np.sum(self._law * (self._t / top) ** self._q) ** (1 / self._q))


def _atoms(atoms):
    lam, w, mass = np.array([atom for atom in atoms if atom[2] > 0], float).T
    mass = mass / mass.sum()
    if not w.any():
        raise ValueError("w is all zero")
    return lam, w / math.sqrt(mass @ w**2), mass


def regression(atoms, rho, sigma, q, psi, penalty=0):
    """Excess risk, p^(1/2-1/q) |theta|_q and the share of non-zero weights.

    penalty is the fitter's Penalty times p^(1-q/2) / n; 0 interpolates, or is least squares.
    """
    lam, w, mass = _atoms(atoms)
    signal, scale, inner = rho * w / np.sqrt(lam), math.hypot(rho, sigma), _Root(200)
    if scale == 0:
        return dict(risk=0.0, norm=0.0, active=0.0)
    if penalty == 0 and psi == 1 and sigma > 0:
        return dict(risk=math.inf, norm=math.inf, active=1.0)

    def fit(tau):
        def weights(x):
            return _Weights(lam, mass, signal, tau * np.sqrt(psi / lam), x, q)

        def balance(x):
            share = math.exp(min(math.log(penalty) - q * x, 300)) if penalty else 0
            return 2 / (1 + psi * weights(x).df + share) - 1

        t = weights(inner(balance) if penalty or psi > 1 else -200)
        return float(mass @ (lam * t.square_miss)), t

    def excess(y):
        tau = scale * math.exp(y)
        return math.log(tau**2 / (sigma**2 + fit(tau)[0]))

    y = -30 if sigma == penalty == 0 and psi <= 1 else _Root(30)(excess)
    risk, t = fit(scale * math.exp(y))
    if y == -30:  # exact recovery, or a risk below 1e-26 rho^2
        return dict(risk=0.0, norm=t.norm(), active=float(mass @ (w != 0)) if q == 1 or psi <= 1 else 1.0)
    return dict(risk=risk, norm=t.norm(), active=t.active)


def recovery(share):
    """The least n/p at which basis pursuit recovers a signal with this share of non-zeros."""
    if share in (0, 1):
        return float(share)
    a = brentq(lambda a: share * a - 2 * (1 - share) * (pdf(a) - a * ndtr(-a)), 0, 40, xtol=1e-14)
    return float(share + 2 * (1 - share) * ndtr(-a))


class _Labels:
    """The law of (Y, V): points (y, v) with masses, and N(0, spread^2) added to v."""

    def __init__(self, y, v, mass, intercept=False, spread=0):
        self.y, self.v, self.mass, self.spread = y, v, mass / mass.sum(), spread
        self.offset = _Root(1e10) if intercept else lambda f: 0.0

    def slack(self, k, c):
        """For A = (k - cV - bY - Z)+: E[A^2], E[VA], P(A > 0) and b."""
        sd, unit = math.hypot(1, self.spread * c), math.hypot(1, k, c)

        @functools.cache
        def moments(b):
            mean = k - c * self.v - b * unit * self.y
            cdf = ndtr(mean / sd)
            return mean, cdf, mean * cdf + sd * pdf(mean / sd)

        b = self.offset(lambda b: -(self.mass @ (self.y * moments(b)[2])) / (self.mass @ moments(b)[2] + 1e-300))
        mean, cdf, a = moments(b)
        support = self.mass @ cdf
        along = self.mass @ (self.v * a) - self.spread**2 * c * support
        return self.mass @ (mean * a) + sd**2 * support, along, support, b * unit

    def threshold(self):
        x = _Root(20)(lambda x: -self.slack(0, math.sinh(x))[1])
        return 0.0 if abs(x) == 20 else float(self.slack(0, math.sinh(x))[0])

    def limit(self, atoms, q, psi):
        """Solves at c2 = 1 for k, within it c, within it the prox's strength; then rescales."""
        if psi <= self.threshold():
            raise ValueError("psi is not above the threshold: the data are not separable")
        lam, w, mass = _atoms(atoms)
        root, middle, inner = np.sqrt(lam), _Root(20), _Root(100)

        @functools.cache
        def fit(k, c):
            square, along, support, b = self.slack(k, c)
            d, m = np.array([support, along + c * support]) / math.sqrt(psi * square)

            @functools.cache
            def weights(x):
                t = _Weights(lam, mass, m * w / root, 1 / root, x, q)
                signal = mass @ (w * root * t.mean)
                angle = math.asinh(c) - math.asinh(signal / d)
                # Both terms rise with x. The second takes over where df rounds to 1.
                balance = 2 / (1 + psi * t.df / support) - 1 + math.tanh(m) * math.tanh(angle) / 2
                return balance, angle, signal, t

            _, angle, signal, t = weights(inner(lambda x: weights(x)[0]))
            noise = mass @ (lam * t.variance + (root * t.mean - signal * w) ** 2)
            return angle, 1 - 2 / (1 + noise * square / (t.df * support + 1e-300)), t, d, b

        @functools.cache
        def tilt(k):
            return math.sinh(middle(lambda x: fit(k, math.sinh(x))[0]))

        k = math.exp(_Root(40)(lambda x: fit(math.exp(x), tilt(math.exp(x)))[1]))
        c = tilt(k)
        *residuals, t, d, b = fit(k, c)
        if not np.max(np.abs(residuals)) < 1e-8:
            raise RuntimeError("no root found")
        c2 = float(d / t.norm())
        error = self.mass @ ndtr(-(c * self.v + b * self.y) / math.hypot(1, self.spread * c))
        return dict(kappa=k * c2, error=float(error), active=t.active, intercept=b * c2)


def _link_labels(link, rho, intercept):
    """Panels graded towards 0, then halved wherever Gauss and Lobatto rules disagree."""
    f, p = np.vectorize(link, otypes=[float]), Legendre.basis(10)
    x = np.r_[-1, p.deriv().roots().real, 1]
    half = np.r_[0, np.geomspace(1e-7, 1, 30)[:-1], np.arange(1, 9.1, 0.25)]
    left, right, done = np.r_[-half[1:], half[:-1]], np.r_[-half[:-1], half[1:]], []
    while len(left):
        (z, width), (z2, width2) = _panels(left, right), _panels(left, right, (x, 2 / (110 * p(x) ** 2)))
        mass, plus = width * pdf(z), f(rho * z)
        good = np.abs((mass * plus).sum(1) - (width2 * pdf(z2) * f(rho * z2)).sum(1)) < 1e-15
        good |= right - left < 1e-13
        done.append(np.array([z, mass * plus, mass * (1 - plus)])[:, good].reshape(3, -1))
        left, right = left[~good], right[~good]
        left, right = np.r_[left, (left + right) / 2], np.r_[(left + right) / 2, right]
    z, plus, minus = np.hstack(done)
    return _Labels(np.repeat([1, -1], len(z)), np.r_[z, -z], np.r_[plus, minus], intercept)


def _mixture_labels(rho, flip):
    return _Labels(np.zeros(2), np.array([rho, -rho]), np.array([1 - flip, flip], float), spread=1)


def threshold(link, rho, intercept=False):
    """The psi above which the data are separable, in any norm."""
    return _link_labels(link, rho, intercept).threshold()


def classification(link, rho, atoms, q, psi, intercept=False):
    """p^(1/q-1/2) times the margin, test error, share of non-zero weights, and beta.

    The intercept of the fit with y (x.theta + b) >= 1 tends to beta / kappa.
    Raises ValueError unless psi is above the threshold.
    """
    return _link_labels(link, rho, intercept).limit(atoms, q, psi)


def mixture(rho, flip, atoms, q, psi):
    """As classification, for class means +-rho w sqrt(lambda / p). Test labels flip too."""
    limit = _mixture_labels(rho, flip).limit(atoms, q, psi)
    del limit["intercept"]
    return limit


_ONE, _TWO, _SPARSE = [(1, 1, 1)], [(0.25, 1, 0.5), (4, 1, 0.5)], [(1, 1, 0.1), (1, 0, 0.9)]
_RARE, _WIDE = [(1, 1, 0.01), (1, 0, 0.99)], [(0.01, 2, 0.3), (1, -1, 0.5), (100, 0.5, 0.2)]
_LINKS = {**LINKS, "logistic9": lambda t: expit(t + math.log(9))}

_REGRESSION = [  # atoms, rho, sigma, psi, penalty, values of q
    (_ONE, 1, 1, 2, 0, (1, 1.001, 1.5, 2, 3, 20)),
    (_ONE, 1, 1, 0.5, 0, (1, 3)),
    *((_RARE, 1, 1, psi, 0, (1,)) for psi in (1.01, 2, 10, 30, 100, 10000)),
    (_SPARSE, 1, 0, 2, 0, (1, 1.2)),
    (_SPARSE, 1, 0, 4, 0, (1,)),
    (_SPARSE, 2, 0.5, 2, 0, (1, 1.5)),
    (_TWO, 2, 0.5, 3, 0, (1, 2, 4)),
    (_WIDE, 1, 0.3, 5, 0, (1, 1.5)),
    (_SPARSE, 2, 0.5, 2, 0.3, (1, 1.5, 2, 4)),
    (_TWO, 1, 1, 0.5, 0.2, (1, 3)),
    (_WIDE, 1, 0, 1, 0.01, (1, 2)),
]
_CLASSIFICATION = [  # link or "mixture", rho, flip, intercept, atoms, psi, values of q
    ("logistic", 1, 0, 0, _ONE, 3, (1, 1.001, 1.5, 2, 3, 20, math.inf)),
    ("logistic", 1, 0, 0, _ONE, 0.44, (1.5, math.inf)),
    ("logistic", 1, 0, 0, _ONE, 10000, (1.5, math.inf)),
    ("logistic", 3, 0, 0, _SPARSE, 2, (1.2, 4)),
    ("sign", 1, 0, 0, _TWO, 0.05, (1.5, math.inf)),
    ("probit", 1, 0, 0, _WIDE, 5, (1.5, math.inf)),
    ("logistic9", 0, 0, 1, _ONE, 1, (2,)),
    ("logistic9", 2, 0, 0, _TWO, 1, (1,)),
    ("logistic9", 2, 0, 1, _TWO, 1, (1, 1.5, 2, math.inf)),
    ("mixture", 1, 0, 0, _ONE, 2, (1, 2)),
    ("mixture", 2, 0.1, 0, _TWO, 2, (1, 2, 3, math.inf)),
    ("mixture", 3, 0.05, 0, _SPARSE, 1, (1, 1.5)),
]


def _main():
    def label(atoms):
        return " ".join(":".join(map(str, atom)) for atom in atoms)

    rows = [
        [label(atoms), rho, sigma, q, psi, penalty, *regression(atoms, rho, sigma, q, psi, penalty).values()]
        for atoms, rho, sigma, psi, penalty, norms in _REGRESSION
        for q in norms
    ]
    write("norms_regression.csv", "atoms rho sigma q psi penalty risk norm active", rows)
    rows = []
    for link, rho, flip, free, atoms, psi, norms in _CLASSIFICATION:
        law = _mixture_labels(rho, flip) if link == "mixture" else _link_labels(_LINKS[link], rho, free)
        for q in norms:
            rows.append([link, rho, flip, free, label(atoms), q, psi, law.threshold(), *law.limit(atoms, q, psi).values()])
    write("norms_classification.csv", "link rho flip free atoms q psi threshold kappa error active intercept", rows)


if __name__ == "__main__":
    _main()
