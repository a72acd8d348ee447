package apitest

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"
	"gonum.org/v1/gonum/optimize/convex/lp"

	"github.com/minnorm/minnorm"
)

var orders = []float64{1, 1.001, 1.5, 2, 3, 10, 1000, math.Inf(1)}

func conjugate(q float64) float64 { return 1 + 1/(q-1) }

// By Hölder's inequality, the least norm with xᵀθ = 1 is 1/‖x‖_q′.
func TestOneRowMeetsHoldersBound(t *testing.T) {
	row := []float64{1, -0.25, 0, 0.5}
	for _, q := range orders {
		want := floats.Norm(row, conjugate(q))
		wantNear(t, fmt.Sprint("1/‖θ‖ at q = ", q),
			1/must(minnorm.NewMinLqInterpolant(ctx, q, matrix(row), vector(1), nil)).Norm(), want, 1e-9)
		wantNear(t, fmt.Sprint("the margin at q = ", q),
			must(minnorm.NewMinLqClassifier(ctx, q, matrix(row), vector(-1), nil)).Margin(), want, 1e-9)
	}
}

func TestOrdersOneAndTwoAreTheNamedFits(t *testing.T) {
	x, y, o := gaussian(seeded(1), 25, 60), randomLabels(1, 25), &minnorm.MarginOptions{Intercept: true}
	for _, q := range []float64{1, 2} {
		wantMatrix(t, "the classifier", must(minnorm.NewMinLqClassifier(smallTiles, q, x, y, o)).Weights(),
			must(classify(q, x, y, true)).Weights(), 0)
	}
	fit := func(q float64) mat.Matrix { return must(minnorm.NewMinLqInterpolant(ctx, q, x, y, nil)).Weights() }
	wantMatrix(t, "basis pursuit", fit(1), must(minnorm.NewMinL1Interpolant(ctx, x, y, nil)).Weights(), 0)
	wantMatrix(t, "the min-L2 fit", fit(2), must(minnorm.NewMinL2Interpolant(ctx, x, y, nil)).Weights(), 1e-12)
	wantMatrix(t, "a fit beside it", fit(2+1e-8), fit(2), 1e-6)
}

// simplexOptimum minimises costᵀv subject to Av ≥ b and v ≥ 0, by gonum's simplex method.
func simplexOptimum(cost []float64, a *mat.Dense, b []float64) float64 {
	var standard mat.Dense
	standard.Augment(a, scaled(-1, mat.NewDiagDense(len(b), entries(ones(len(b))))))
	value, _, err := lp.Simplex(append(cost, make([]float64, len(b))...), &standard, b, 1e-10, nil)
	return must(value, err)
}

func TestLinearProgramsMatchTheSimplexMethod(t *testing.T) {
	const n, p = 14, 4
	x, y := gaussian(seeded(2), n, p), randomLabels(2, n)
	z := signed(x, y)
	// The unknowns are θ⁺, θ⁻, b⁺, b⁻ and the hinges.
	a := generate(n, 2*p+2+n, func(i, j int) float64 {
		return slices.Concat(z.RawRowView(i), flat(scaled(-1, z.RowView(i))), []float64{y.AtVec(i), -y.AtVec(i)},
			make([]float64, i), []float64{1}, make([]float64, n))[j]
	})
	c := must(minnorm.NewMinL1Classifier(ctx, x, y, &minnorm.MarginOptions{Cost: 0.5, Intercept: true}))
	want := simplexOptimum(
		slices.Concat(entries(ones(2*p)), []float64{0, 0}, flat(scaled(0.5, ones(n)))), a, entries(ones(n)))
	got, within := 1/c.Margin(), []int(nil)
	for i, f := range entries(must(c.Decision(x))) {
		got += 0.5 * max(1-y.AtVec(i)*f, 0)
		if y.AtVec(i)*f <= 1+1e-9 {
			within = append(within, i)
		}
	}
	wantNear(t, "the soft objective", got, want, 1e-9*want)
	if len(c.Support()) == p || !slices.Equal(c.MarginRows(), within) {
		t.Errorf("the support is %v, and the margin rows %v, want %v", c.Support(), c.MarginRows(), within)
	}

	// The largest ℓ∞ margin is the least ‖Zᵀη‖₁. The unknowns are η, and bounds on each |Zᵀη|.
	wide := signed(x.T(), ones(p))
	a = generate(2*n+1, p+n, func(i, j int) float64 {
		switch {
		case j >= p && j-p == i/2, i == 2*n && j < p:
			return 1
		case j < p:
			return float64(2*(i%2)-1) * wide.At(j, i/2)
		}
		return 0
	})
	want = simplexOptimum(append(make([]float64, p), entries(ones(n))...), a, append(make([]float64, 2*n), 1))
	wantNear(t, "the ℓ∞ margin",
		must(minnorm.NewMinLqClassifier(ctx, math.Inf(1), wide, ones(p), nil)).Margin(), want, 1e-9*want)
}

func TestPenalisedFitsMatchBFGS(t *testing.T) {
	const n, p, penalty = 12, 5, 3
	x, y := gaussian(seeded(3), n, p), gaussian(seeded(4), n, 1).ColView(0)
	for _, q := range []float64{1.5, 2, 4} {
		rest := func(v []float64) []float64 {
			r := floats.SubTo(make([]float64, n), flat(product(x, vector(v[:p]...))), entries(y))
			floats.AddConst(v[p], r)
			return r
		}
		best, _ := optimize.Minimize(optimize.Problem{ // it ends by failing to improve
			Func: func(v []float64) float64 {
				return floats.Dot(rest(v), rest(v))/2 + penalty*math.Pow(floats.Norm(v[:p], q), q)/q
			},
			Grad: func(grad, v []float64) {
				for j, pull := range flat(product(x.T(), vector(rest(v)...))) {
					grad[j] = pull + penalty*math.Copysign(math.Pow(math.Abs(v[j]), q-1), v[j])
				}
				grad[p] = floats.Sum(rest(v))
			},
		}, make([]float64, p+1), nil, &optimize.BFGS{})
		f := must(minnorm.NewMinLqInterpolant(ctx, q, x, y, &minnorm.PursuitOptions{Penalty: penalty, Intercept: true}))
		wantMatrix(t, fmt.Sprint("θ and b at q = ", q),
			vector(append(entries(f.Weights()), f.Intercept())...), vector(best.X...), 1e-6)
		wantMatrix(t, "the dual", f.Dual(), scaled(-1.0/penalty, vector(rest(best.X)...)), 1e-6)
	}
}

// On orthonormal columns, the lasso thresholds Xᵀy.
func TestLassoOnOrthonormalColumns(t *testing.T) {
	var qr mat.QR
	var basis mat.Dense
	qr.Factorize(gaussian(seeded(5), 40, 40))
	qr.QTo(&basis)
	x, y := basis.Slice(0, 40, 0, 30), gaussian(seeded(6), 40, 1).ColView(0)
	penalties := []float64{0.3, 100, 1e-6, 1, 0.3}
	for i, f := range must(minnorm.LassoPath(ctx, x, y, penalties, nil)) {
		want := generate(30, 1, func(j, _ int) float64 {
			return minnorm.Prox(penalties[i], mat.Dot(basis.ColView(j), y))
		})
		wantMatrix(t, fmt.Sprint("θ at ", penalties[i]), f.Weights(), want, 1e-13)
		wantNear(t, "the support",
			float64(len(f.Support())), float64(floats.Count(func(v float64) bool { return v != 0 }, flat(want))), 0)
	}
}

// At a lasso's optimum, each column pulls with the penalty if it has a weight, and less if not.
func TestLassoPathIsStationaryAndEndsInBasisPursuit(t *testing.T) {
	x, y := gaussian(seeded(7), 60, 400), gaussian(seeded(8), 60, 1).ColView(0)
	o := &minnorm.PursuitOptions{Intercept: true}
	penalties := []float64{10, 1, 0.01, 1e-7, 0}
	path := must(minnorm.LassoPath(ctx, x, y, penalties, o))
	for i, f := range path[:3] {
		rest := floats.SubTo(make([]float64, 60), entries(y), entries(must(f.Predict(x))))
		wantNear(t, "the sum of the residuals", floats.Sum(rest), 0, 1e-12)
		for j, pull := range flat(product(x.T(), vector(rest...))) {
			if weight := f.Weights().AtVec(j); weight != 0 || math.Abs(pull) > penalties[i] {
				wantNear(t, "a column's pull", pull, math.Copysign(penalties[i], weight), 1e-11)
			}
		}
	}
	wantMatrix(t, "the end", path[3].Weights(), must(minnorm.NewMinL1Interpolant(ctx, x, y, o)).Weights(), 1e-6)
	wantMatrix(t, "a penalty of zero", path[4].Weights(), path[3].Weights(), 1e-6)
}

func TestSoftMarginsAgree(t *testing.T) {
	const d = 6
	x, y := gaussian(seeded(9), 150, d), randomLabels(9, 150)
	for i := range 150 {
		x.Set(i, 0, x.At(i, 0)+y.AtVec(i)+2)
	}
	for _, intercept := range []bool{false, true} {
		// The linear kernel is xᵀz/d.
		linear := must(minnorm.NewMinL2Classifier(ctx, x, y, &minnorm.MarginOptions{Cost: 2, Intercept: intercept}))
		kernel := must(minnorm.NewKernelClassifier(ctx, minnorm.LinearKernel{}, x, y,
			&minnorm.MarginOptions{Cost: 2 * d, Intercept: intercept}))
		wantMatrix(t, "the decisions", must(kernel.Decision(ctx, x)), must(linear.Decision(x)), 1e-8)
		wantMatrix(t, "the dual", kernel.Dual(), scaled(d, linear.Dual()), 1e-7)
	}
	// A Cost above every multiplier changes nothing.
	x, y = gaussian(seeded(10), 20, 40), randomLabels(10, 20)
	for _, q := range orders[:6] {
		soft := must(minnorm.NewMinLqClassifier(ctx, q, x, y, &minnorm.MarginOptions{Cost: 100}))
		hard := must(minnorm.NewMinLqClassifier(ctx, q, x, y, nil))
		wantNear(t, fmt.Sprint("the margin at q = ", q), soft.Margin(), hard.Margin(), 1e-8*hard.Margin())
	}
}

func TestBoostingReachesTheMarginOfItsNorm(t *testing.T) {
	const eps = 0.2
	x, y := gaussian(seeded(11), 15, 40), randomLabels(11, 15)
	for _, q := range orders {
		best := must(minnorm.NewMinLqClassifier(ctx, q, x, y, nil)).Margin()
		b := boosted(x, y, &minnorm.BoostOptions{Q: q, Shrinkage: eps}, minnorm.UntilMargin(eps))
		if !(b.Margin() <= best && best <= b.MarginBound()) || float64(b.Rounds()) > b.RoundsToMargin(best) {
			t.Errorf("at q = %v, %d rounds put %v in [%v, %v]", q, b.Rounds(), best, b.Margin(), b.MarginBound())
		}
		theta := scaled(1/mat.Norm(b.Weights(), math.Inf(1)), b.Weights())
		wantNear(t, "the margin", b.Margin(), mat.Min(product(signed(x, y), theta))/floats.Norm(flat(theta), q), 1e-11)
		edges := product(signed(x, y).T(), b.Dual())
		wantNear(t, "the bound", floats.Norm(flat(scaled(1/b.MarginBound(), edges)), conjugate(q)), 1, 1e-11)
	}
	// At q = 2, the first step is the mean signed row over the longest one's square.
	b := boosted(matrix([]float64{3, 4}, []float64{1, 0}), vector(1, -1),
		&minnorm.BoostOptions{Q: 2}, minnorm.UntilRound(1))
	wantMatrix(t, "the first step", b.Weights(), vector(1.0/25, 2.0/25), 1e-15)
}

func TestNormsAndPricesAreChecked(t *testing.T) {
	x, y := matrix([]float64{1}, []float64{1}), vector(1, -1)
	for phrase, err := range map[string]error{
		"q is 0.9":   errorOf(minnorm.NewMinLqClassifier(ctx, 0.9, x, y, nil)),
		"q is NaN":   errorOf(minnorm.NewMinLqInterpolant(ctx, math.NaN(), x, y, nil)),
		"at most 10": errorOf(minnorm.NewMinLqClassifier(ctx, 11, x, y, &minnorm.MarginOptions{Cost: 1})),
		"with a Penalty": errorOf(minnorm.NewMinLqInterpolant(ctx, math.Inf(1), x, y,
			&minnorm.PursuitOptions{Penalty: 1})),
		"Cost is -1": errorOf(minnorm.NewKernelClassifier(ctx, minnorm.NTK{}, x, y,
			&minnorm.MarginOptions{Cost: -1})),
		"penalties[1] is -1": errorOf(minnorm.LassoPath(ctx, x, y, []float64{1, -1}, nil)),
		"Q is 0.5":           errorOf(minnorm.NewBoost(x, y, &minnorm.BoostOptions{Q: 0.5})),
		"needs EdgeStep":     errorOf(minnorm.NewBoost(x, y, &minnorm.BoostOptions{Q: 2, Rule: minnorm.FixedStep})),
	} {
		wantError(t, err, minnorm.ErrArgument, phrase)
	}
	for _, q := range orders {
		wantError(t, errorOf(minnorm.NewMinLqClassifier(ctx, q, x, y, nil)), minnorm.ErrNotSeparable, "Cost")
		wantError(t, errorOf(minnorm.NewMinLqInterpolant(ctx, q, x, y, nil)), minnorm.ErrNotInterpolable, "Penalty")
	}
}

// The rows are 1 and 3, and the line through their targets is x − 2.
func TestSavedInterceptsAndOrders(t *testing.T) {
	x, y, o := vector(1, 3), vector(-1, 1), &minnorm.PursuitOptions{Intercept: true}
	for file, model := range map[string]struct{ fitted, loaded saveable }{
		"MinL1Interpolant.v2.bin": {
			must(minnorm.NewMinL1Interpolant(ctx, x, y, o)), new(minnorm.MinL1Interpolant),
		},
		"MinLqInterpolant.intercept.v1.bin": {
			must(minnorm.NewMinLqInterpolant(ctx, 3, x, y, o)), new(minnorm.MinLqInterpolant),
		},
		"MinLqClassifier.intercept.v1.bin": {
			must(minnorm.NewMinLqClassifier(ctx, math.Inf(1), x, y, &minnorm.MarginOptions{Intercept: true})),
			new(minnorm.MinLqClassifier),
		},
	} {
		fresh := must(model.fitted.MarshalBinary())
		again := zeroLike(model.loaded)
		if err := again.UnmarshalBinary(fresh); err != nil || !reflect.DeepEqual(again, model.fitted) {
			t.Errorf("%+v came back as %+v, with %v", model.fitted, again, err)
		}
		data := pinnedFile(t, file, func() []byte { return fresh })
		for i := range data {
			wantError(t, model.loaded.UnmarshalBinary(resealed(data[:i])), minnorm.ErrEncoding)
		}
		if err := model.loaded.UnmarshalBinary(data); err != nil ||
			!bytes.Equal(must(model.loaded.MarshalBinary()), data) {
			t.Fatalf("%s is now saved differently, or %v", file, err)
		}
		wantMatrix(t, file, must(evaluate(model.loaded, vector(0, 10))), vector(-2, 8), 1e-9)
	}
}
