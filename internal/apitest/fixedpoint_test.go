package apitest

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/minnorm/minnorm"
)

var (
	links = map[string]func(float64) float64{
		"logistic": nil, "probit": minnorm.ProbitLink, "sign": minnorm.NoiselessLink,
		"flip10":    minnorm.FlippedLink(0.1),
		"logistic9": func(t float64) float64 { return minnorm.LogisticLink(t + math.Log(9)) },
	}
	limits = map[float64]func(minnorm.ClassificationModel, float64) (minnorm.MarginLimit, error){
		1: minnorm.MinL1Limit, 2: minnorm.MinL2Limit,
	}
	normal = distuv.UnitNormal
)

// A checker compares a value with a column of the row at hand.
type checker func(column string, got float64)

type numbers = map[string]float64

// eachReference visits the rows of a table that SciPy computed.
func eachReference(t *testing.T, file string, visit func(m minnorm.ClassificationModel, row numbers, check checker)) {
	rows := referenceTable(file)
	for _, fields := range rows[1:] {
		row := numbers{}
		for i, name := range rows[0] {
			row[name], _ = strconv.ParseFloat(fields[i], 64) // the link and the atoms are text
		}
		m := minnorm.ClassificationModel{Link: links[fields[0]], Rho: row["rho"]}
		m.Mixture, m.Flip, m.Intercept = fields[0] == "mixture", row["flip"], row["free"] == 1
		for _, text := range strings.Fields(fields[slices.Index(rows[0], "atoms")]) {
			var a minnorm.Atom
			must(fmt.Sscanf(text, "%g:%g:%g", &a.Variance, &a.Signal, &a.Mass))
			m.Spectrum = append(m.Spectrum, a)
		}
		visit(m, row, func(column string, got float64) {
			wantNear(t, fmt.Sprint(column, " of ", fields[:7]), got, row[column], 1e-8*math.Abs(row[column])+1e-12)
		})
	}
}

func TestLimitsMatchTheReference(t *testing.T) {
	eachReference(t, "limits.csv", func(m minnorm.ClassificationModel, row numbers, check checker) {
		l := must(limits[row["norm"]](m, row["psi"]))
		check("threshold", must(minnorm.SeparabilityThreshold(m)))
		for column, got := range map[string]float64{
			"kappa": l.Kappa, "c1": l.C1, "c2": l.C2, "s": l.S, "error": l.TestError, "active": l.ActiveShare,
		} {
			check(column, got)
		}
	})
	eachReference(t, "fixedpoints.csv", func(m minnorm.ClassificationModel, row numbers, check checker) {
		f := must(minnorm.SolveFixedPoint(m, row["psi"], row["kappa"]))
		for column, got := range map[string]float64{"c1": f.C1, "c2": f.C2, "s": f.S, "t": f.T} {
			check(column, got)
		}
	})
}

func TestNoiselessLimitAtATinyRatio(t *testing.T) {
	l := must(minnorm.MinL1Limit(minnorm.ClassificationModel{Link: minnorm.NoiselessLink, Rho: 1}, 1e-6))
	wantNear(t, "κ*", l.Kappa, 1.0044581e-6, 1e-13)
}

// With no signal, the L2 limit is Gardner's: E[(κ + G)₊²] = ψ.
func TestL2LimitWithNoSignal(t *testing.T) {
	for _, psi := range []float64{0.5 + 1e-10, 0.500001, 1, 50, 1e6} {
		k := must(minnorm.MinL2Limit(minnorm.ClassificationModel{}, psi)).Kappa
		wantNear(t, "E[(κ + G)₊²]", (1+k*k)*normal.CDF(k)+k*normal.Prob(k), psi, 1e-13*psi)
	}
}

// steps jumps at places that no grid would choose.
func steps(t float64) float64 {
	switch {
	case t < -0.71:
		return 0.05
	case t < 0.0123:
		return 0.6
	case t < 1.499:
		return 0.3
	}
	return 1
}

func TestShortfallForALinkWithJumps(t *testing.T) {
	m := minnorm.ClassificationModel{Link: steps, Rho: 1}
	// Between the jumps and the corner, a fixed rule is exact.
	for _, c := range [][3]float64{{1, 0.8, 0}, {0.5, -2, 0.7}, {0, 1, 1}, {2, 0, 0}} {
		kappa, c1, c2 := c[0], c[1], c[2]
		edges, want := []float64{-10, -1.499, -0.71, -0.0123, 0.0123, 0.71, 1.25, 1.499, 10}, 0.0
		for i := 1; i < len(edges); i++ {
			want += quad.Fixed(func(v float64) float64 {
				a := kappa - c1*v
				square := math.Pow(max(a, 0), 2)
				if c2 > 0 {
					square = (a*a+c2*c2)*normal.CDF(a/c2) + a*c2*normal.Prob(a/c2)
				}
				return square * normal.Prob(v) * (steps(v) + 1 - steps(-v))
			}, edges[i-1], edges[i], 150, nil, 1)
		}
		got := must(m.Shortfall(kappa, c1, c2))
		wantNear(t, fmt.Sprint("F² at ", c), got.F*got.F, want, 1e-11)
		const h = 1e-5
		wantNear(t, "∂₁F",
			got.D1, (must(m.Shortfall(kappa, c1+h, c2)).F-must(m.Shortfall(kappa, c1-h, c2)).F)/(2*h), 1e-8)
		wantNear(t, "∂₂F",
			got.D2, (must(m.Shortfall(kappa, c1, c2+h)).F-must(m.Shortfall(kappa, c1, math.Abs(c2-h))).F)/(2*h), 1e-8)
	}
	wantNear(t, "the best error", must(m.BayesError()),
		0.05*normal.CDF(-0.71)+0.4*(normal.CDF(0.0123)-normal.CDF(-0.71))+0.3*(normal.CDF(1.499)-normal.CDF(0.0123)),
		1e-12)
}

func TestBayesErrorOfTheProbitLink(t *testing.T) {
	for _, rho := range []float64{0, 0.3, 2, 100} {
		wantNear(t, "the best error",
			must(minnorm.ClassificationModel{Link: minnorm.ProbitLink, Rho: rho}.BayesError()),
			math.Atan2(1, rho)/math.Pi, 1e-13)
	}
}

var extremeModels = flag.Int("extremes", 60, "the number of extreme models to solve")

func extremeModel(rng *rand.Rand) (m minnorm.ClassificationModel, psi float64) {
	pick := func(values ...float64) float64 { return values[rng.IntN(len(values))] }
	m.Link = []func(float64) float64{
		nil, minnorm.ProbitLink, minnorm.NoiselessLink, minnorm.FlippedLink(0.1), minnorm.FlippedLink(1), steps,
		func(t float64) float64 { return minnorm.NoiselessLink(t - 0.5) },
		func(t float64) float64 { return (1 + math.Sin(t)) / 2 },
	}[rng.IntN(8)]
	m.Rho = pick(0, 0.01, 1, 5, 100)
	for i := range rng.IntN(5) {
		m.Spectrum = append(m.Spectrum, minnorm.Atom{
			Variance: pick(1e-4, 0.01, 1, 1e4), Signal: pick(1, -3, float64(1-min(i, 1))), Mass: pick(1, 1, 1e-3),
		})
	}
	return m, must(minnorm.SeparabilityThreshold(m)) + pick(1e-6, 1e-3, 0.1, 2, 100, 1e6)
}

// wantFixedPoint puts a solution into the L1 equations as they are printed.
func wantFixedPoint(t *testing.T, m minnorm.ClassificationModel, psi, kappa float64, f minnorm.FixedPoint) {
	t.Helper()
	atoms := append([]minnorm.Atom{{Variance: 1, Signal: 1, Mass: float64(1 - min(len(m.Spectrum), 1))}}, m.Spectrum...)
	mass, power := 0.0, 0.0
	for _, a := range atoms {
		mass, power = mass+a.Mass, power+a.Mass*a.Signal*a.Signal
	}
	s := must(m.Shortfall(kappa, f.C1, f.C2))
	d, b := s.D2/f.C2/math.Sqrt(psi), (s.D1-f.C1/f.C2*s.D2)/math.Sqrt(psi)
	var along, square, size float64
	for _, a := range atoms {
		w, root := a.Signal*math.Sqrt(mass/power), math.Sqrt(a.Variance)
		for _, sign := range []float64{1, -1} {
			u := sign*b*w - f.S/root
			first := u*normal.CDF(u) + normal.Prob(u)
			along -= a.Mass / mass * w * sign * first / d
			square += a.Mass / mass * (u*first + normal.CDF(u)) / d / d
			size += a.Mass / mass * first / root / d
		}
	}
	length := math.Hypot(f.C1, f.C2)
	wantMatrix(t, "the equations", vector(1+(along-f.C1)/length, math.Sqrt(square)/length, size), ones(3), 1e-7)
	wantNear(t, "T", f.T, (s.F-f.C1*s.D1-f.C2*s.D2)/math.Sqrt(psi)-f.S, 1e-7*(f.S+s.F/math.Sqrt(psi)))
}

func TestExtremeModelsAreSolved(t *testing.T) {
	for seed := range uint64(*extremeModels) {
		rng := seeded(seed)
		m, psi := extremeModel(rng)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l1, err1 := minnorm.MinL1Limit(m, psi)
			l2, err2 := minnorm.MinL2Limit(m, psi)
			kappa := []float64{0, l1.Kappa / 2, 3 * l1.Kappa, 1, 1000}[rng.IntN(5)]
			f, err3 := minnorm.SolveFixedPoint(m, psi, kappa)
			if err1 != nil || err2 != nil || err3 != nil {
				t.Fatalf("%v, ψ = %v, κ = %v: %v; %v; %v", m, psi, kappa, err1, err2, err3)
			}
			wantFixedPoint(t, m, psi, l1.Kappa, l1.FixedPoint)
			wantFixedPoint(t, m, psi, kappa, f)
			wantNear(t, "T at κ*", l1.T, 0, 1e-7*l1.S)
			best := must(m.BayesError())
			// ‖θ‖₁ ≤ √p·‖θ‖₂, so the L1 margin on this scale is the larger.
			if l1.Kappa < l2.Kappa*(1-1e-6) || l2.Kappa <= 0 || min(l1.TestError, l2.TestError) < best-1e-12 ||
				f.T*(kappa-l1.Kappa) < 0 {
				t.Errorf("%v, ψ = %v: %+v, %+v, and %+v at κ = %v", m, psi, l1, l2, f, kappa)
			}
		})
	}
}

// The paper's figure reads 0.74, 1.69 and 4.37, give or take 0.02.
func TestGaussianSignalMatchesThePaper(t *testing.T) {
	const count = 10_000
	quantiles := make([]minnorm.Atom, count)
	for i := range quantiles {
		quantiles[i] = minnorm.Atom{Variance: 1, Signal: normal.Quantile((float64(i) + 0.5) / count), Mass: 1}
	}
	for psi, want := range map[float64]float64{0.988: 0.74, 1.966: 1.69, 6: 4.37} {
		smooth := minnorm.ClassificationModel{Rho: 1, Spectrum: minnorm.GaussianSignal()}
		kappa := must(minnorm.MinL1Limit(smooth, psi)).Kappa
		wantNear(t, "κ*", kappa, want, 0.02)
		wantNear(t, "κ* on 10,000 atoms",
			must(minnorm.MinL1Limit(minnorm.ClassificationModel{Rho: 1, Spectrum: quantiles}, psi)).Kappa, kappa, 1e-5)
	}
}

func TestTheoryRefusesBadModels(t *testing.T) {
	atoms := func(a ...minnorm.Atom) minnorm.ClassificationModel { return minnorm.ClassificationModel{Spectrum: a} }
	for says, m := range map[string]minnorm.ClassificationModel{
		"Link(":       {Link: math.Tanh, Rho: 1},
		"is NaN":      {Link: math.Sqrt, Rho: 0.01},
		"rough":       {Link: func(t float64) float64 { return math.Mod(math.Exp(t)*1e9, 1) }, Rho: 1},
		"Rho":         {Rho: -1},
		"Variance":    atoms(minnorm.Atom{Signal: 1, Mass: 1}),
		"Spectrum[1]": {Spectrum: minnorm.SparseSignal(2)},
		"Signal":      atoms(minnorm.Atom{Variance: 1, Mass: 1}),
		"Mass":        atoms(minnorm.Atom{Variance: 1, Signal: 1}),
	} {
		for _, err := range []error{
			errorOf(minnorm.MinL1Limit(m, 2)), errorOf(minnorm.SeparabilityThreshold(m)), errorOf(m.BayesError()),
			errorOf(m.Sample(2, 2, seeded(1))),
		} {
			wantError(t, err, minnorm.ErrArgument, says)
		}
	}
	m := minnorm.ClassificationModel{Rho: 1}
	for _, psi := range []float64{0, 0.3, must(minnorm.SeparabilityThreshold(m))} {
		wantError(t, errorOf(minnorm.MinL2Limit(m, psi)), minnorm.ErrNotSeparable, "0.43893")
		wantError(t, errorOf(minnorm.SolveFixedPoint(m, psi, 1)), minnorm.ErrNotSeparable, "0.43893")
	}
	wantError(t, errorOf(minnorm.MinL1Limit(minnorm.ClassificationModel{}, 0.5)), minnorm.ErrNotSeparable)
	wantError(t, errorOf(minnorm.MinL1Limit(m, math.NaN())), minnorm.ErrNotFinite, "psi")
	wantError(t, errorOf(minnorm.SolveFixedPoint(m, 2, -1)), minnorm.ErrArgument, "kappa")
	wantError(t, errorOf(m.Shortfall(1, 1, -1)), minnorm.ErrArgument, "c2")
}

func TestProxAndProjection(t *testing.T) {
	wantMatrix(t, "Prox", vector(minnorm.Prox(1, 3), minnorm.Prox(1, -0.5), minnorm.Prox(2, -2.5), minnorm.Prox(0, 4)),
		vector(2, 0, -0.5, 4), 0)
	if !math.IsNaN(minnorm.Prox(-1, 1)) || !math.IsNaN(minnorm.Prox(1, math.NaN())) {
		t.Error("Prox of bad input is a number")
	}
	wantMatrix(t, "a tiny ball", must(minnorm.ProjectL1(vector(1e20, -3), 1)), vector(1, 0), 0)
	wantError(t, errorOf(minnorm.ProjectL1(vector(1), -1)), minnorm.ErrArgument, "radius")
	rng := seeded(1)
	for trial := range 200 {
		v, radius := gaussian(rng, 1+trial%20, 1).ColView(0), float64(trial%7)
		got := must(minnorm.ProjectL1(v, radius))
		var rest mat.VecDense
		rest.SubVec(v, got)
		// The nearest point is the one at which the rest is normal to the ball.
		wantNear(t, "the norm", mat.Norm(got, 1), min(radius, mat.Norm(v, 1)), 1e-14)
		wantNear(t, "the rest along it", mat.Dot(&rest, got), radius*floats.Norm(entries(&rest), math.Inf(1)), 1e-13)
	}
}
