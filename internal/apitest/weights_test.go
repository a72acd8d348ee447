package apitest

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func TestWeightedFitsMatchThePeers(t *testing.T) {
	var r struct{ X, Y, Labels, Rows, Columns, Linear, Gaussian, Balanced, Lasso, ScaledLasso, Boosted []float64 }
	must(0, json.Unmarshal(must(os.ReadFile("../../testdata/reference/weights.json")), &r))
	x, y, labels, rows := mat.NewDense(len(r.Y), 4, r.X), vector(r.Y...), vector(r.Labels...), vector(r.Rows...)
	// SVC keeps its kernel's values in single precision.
	o := &minnorm.MarginOptions{Cost: 0.7, Intercept: true, RowWeights: rows}
	wantMatrix(t, "the linear SVM", must(must(minnorm.NewMinL2Classifier(ctx, x, labels, o)).Decision(x)),
		vector(r.Linear...), 1e-5)
	gaussian := func() mat.Matrix {
		return must(must(minnorm.NewKernelClassifier(ctx, minnorm.GaussianKernel{}, x, labels, o)).Decision(ctx, x))
	}
	wantMatrix(t, "the Gaussian SVM", gaussian(), vector(r.Gaussian...), 1e-5)
	o.RowWeights = must(minnorm.BalancedWeights(labels))
	wantMatrix(t, "the balanced SVM", gaussian(), vector(r.Balanced...), 1e-5)

	lasso := &minnorm.PursuitOptions{Penalty: 8, Intercept: true, RowWeights: rows}
	wantMatrix(t, "the lasso", must(must(minnorm.NewMinL1Interpolant(ctx, x, y, lasso)).Predict(x)),
		vector(r.Lasso...), 1e-10)
	lasso.ColumnWeights = vector(r.Columns...)
	wantMatrix(t, "the lasso with column weights",
		must(must(minnorm.LassoPath(ctx, x, y, []float64{50, 8}, lasso))[1].Predict(x)), vector(r.ScaledLasso...), 1e-10)

	b := must(minnorm.NewBoost(must(minnorm.NewStumps(ctx, x)), labels,
		&minnorm.BoostOptions{Rule: minnorm.AdaBoostStep, RowWeights: rows}))
	must(0, b.Run(ctx, minnorm.UntilRound(12)))
	wantMatrix(t, "AdaBoost", must(b.Decision(x)), vector(r.Boosted...), 1e-10)
}

// A weightedFit returns its values at z, and then some of its evidence.
type weightedFit func(x *mat.Dense, y *mat.VecDense, weights mat.Vector, z *mat.Dense) mat.Matrix

func weightedFits() map[string]weightedFit {
	fits := map[string]weightedFit{}
	signs := func(y *mat.VecDense) *mat.VecDense {
		return mat.VecDenseCopyOf(generate(y.Len(), 1, func(i, _ int) float64 { return math.Copysign(1, y.AtVec(i)) }).ColView(0))
	}
	for _, price := range []float64{0, 0.3} {
		for _, q := range []float64{1, 1.5, 2} {
			fits[fmt.Sprint("classifier ", q, price)] = func(x *mat.Dense, y *mat.VecDense, w mat.Vector, z *mat.Dense) mat.Matrix {
				o := &minnorm.MarginOptions{Cost: price, Intercept: q == 2, RowWeights: w}
				c := must(minnorm.NewMinLqClassifier(ctx, q, x, signs(y), o))
				return stacked(must(c.Decision(z)), vector(c.Margin(), mat.Sum(c.Dual())))
			}
			fits[fmt.Sprint("regression ", q, price)] = func(x *mat.Dense, y *mat.VecDense, w mat.Vector, z *mat.Dense) mat.Matrix {
				o := &minnorm.PursuitOptions{Penalty: price, Intercept: q != 2, RowWeights: w}
				f := must(minnorm.NewMinLqInterpolant(ctx, q, x, y, o))
				return stacked(must(f.Predict(z)), vector(f.Norm(), f.Residual(), mat.Dot(f.Dual(), y)))
			}
		}
		for _, k := range []minnorm.Kernel{minnorm.LaplaceKernel{}, minnorm.LinearKernel{}, minnorm.PrecomputedKernel{}} {
			fits[fmt.Sprintf("%T %v", k, price)] = func(x *mat.Dense, y *mat.VecDense, w mat.Vector, z *mat.Dense) mat.Matrix {
				if k == minnorm.Kernel(minnorm.PrecomputedKernel{}) {
					x, z = product(x, x.T()), product(z, x.T())
				}
				o, c := &minnorm.MarginOptions{Cost: price, Intercept: true, RowWeights: w}, new(minnorm.KernelClassifier)
				must(0, c.UnmarshalBinary(must(must(minnorm.NewKernelClassifier(ctx, k, x, signs(y), o)).MarshalBinary())))
				return stacked(must(c.Decision(ctx, z)), vector(c.Margin(), mat.Dot(c.Coefficients(), signs(y))))
			}
		}
		fits[fmt.Sprint("stumps ", price)] = func(x *mat.Dense, y *mat.VecDense, w mat.Vector, _ *mat.Dense) mat.Matrix {
			o := &minnorm.MarginOptions{Cost: price, RowWeights: w}
			c := must(minnorm.NewMinL1Classifier(ctx, must(minnorm.NewStumps(ctx, x.Slice(0, y.Len(), 0, 2))), signs(y), o))
			return vector(mat.Sum(c.Dual()) / math.Pow(c.Margin(), math.Floor(1-price))) // the objective
		}
		fits[fmt.Sprint("boosting ", price)] = func(x *mat.Dense, y *mat.VecDense, w mat.Vector, z *mat.Dense) mat.Matrix {
			b := must(minnorm.NewBoost(x, signs(y), &minnorm.BoostOptions{Q: 1 + price, RowWeights: w}))
			must(0, b.Run(ctx, minnorm.UntilRound(40)))
			return stacked(must(b.Decision(z)), vector(b.Margin(), b.MarginBound(), b.Loss(), b.RoundsToMargin(10)))
		}
	}
	return fits
}

func TestAWeightIsANumberOfCopies(t *testing.T) {
	const n, d = 24, 30
	for name, fit := range weightedFits() {
		for seed := range uint64(3) {
			rng := seeded(seed)
			x, y, z := gaussian(rng, n, d), mat.VecDenseCopyOf(gaussian(rng, n, 1).ColView(0)), gaussian(rng, 5, d)
			x.Set(0, 0, 1e3) // which is dropped
			weights, copies := vector(make([]float64, n)...), []int(nil)
			for i := range n {
				weights.SetVec(i, float64(i%4))
				copies = append(copies, slices.Repeat([]int{i}, i%4)...)
			}
			repeat := func(m mat.Matrix, cols int) *mat.Dense {
				return generate(len(copies), cols, func(i, j int) float64 { return m.At(copies[i], j) })
			}
			want := fit(repeat(x, d), mat.VecDenseCopyOf(repeat(y, 1).ColView(0)), nil, z)
			wantMatrix(t, fmt.Sprint(name, ", seed ", seed), fit(x, y, weights, z), want, 1e-6)
		}
	}
}

// An infinite weight is the limit of large ones. A hinge reaches that limit, and a square nears it as 1/weight.
func TestAnInfiniteWeightIsAHardConstraint(t *testing.T) {
	const n, d = 30, 6
	rng := seeded(1)
	x, y := gaussian(rng, n, d), mat.VecDenseCopyOf(gaussian(rng, n, 1).ColView(0))
	weights := func(count int, weight float64) mat.Vector {
		return vector(slices.Concat(slices.Repeat([]float64{weight}, count), slices.Repeat([]float64{1}, n-count))...)
	}
	for name, fit := range weightedFits() {
		if name[len(name)-3:] == "0.3" && name[:5] != "boost" {
			got, want := fit(x, y, weights(4, math.Inf(1)), x), fit(x, y, weights(4, 1e7), x)
			rows, _ := got.Dims()
			head := func(m mat.Matrix) mat.Matrix { return vector(flat(m)[:min(rows, n)]...) }
			wantMatrix(t, name, head(got), head(want), 1e-4)
		}
	}
	o := &minnorm.PursuitOptions{Penalty: 1e6, Intercept: true, RowWeights: weights(4, math.Inf(1))}
	f := must(minnorm.NewMinL1Interpolant(ctx, x, y, o))
	wantMatrix(t, "the hard rows", must(f.Predict(x)).SliceVec(0, 4), y.SliceVec(0, 4), 1e-11)
	wantNear(t, "Gap", f.Gap(), 0, 1e-9)

	o.RowWeights = weights(20, math.Inf(1))
	wantError(t, errorOf(minnorm.NewMinL1Interpolant(ctx, x, y, o)), minnorm.ErrNotInterpolable, "infinite")
	wantError(t, errorOf(minnorm.NewMinL2Classifier(ctx, x, randomLabels(1, n),
		&minnorm.MarginOptions{Cost: 1, RowWeights: weights(25, math.Inf(1))})), minnorm.ErrNotSeparable)
}

func TestColumnWeightsAreUnitsFreedomOrExclusion(t *testing.T) {
	const n, d = 12, 20
	rng := seeded(2)
	x, y := gaussian(rng, n, d), mat.VecDenseCopyOf(gaussian(rng, n, 1).ColView(0))
	units := vector(flat(generate(d, 1, func(j, _ int) float64 { return math.Pow(10, float64(j-8)) }))...)
	for _, q := range []float64{1, 1.5, 2, 4, math.Inf(1)} {
		for _, penalty := range []float64{0, 0.5}[:min(2, int(1+4/q))] {
			name := fmt.Sprint("q = ", q, ", penalty ", penalty, ": ")
			fit := func(x mat.Matrix, intercept bool, weights mat.Vector) *minnorm.MinLqInterpolant {
				o := &minnorm.PursuitOptions{Penalty: penalty, Intercept: intercept, ColumnWeights: weights}
				return must(minnorm.NewMinLqInterpolant(ctx, q, x, y, o))
			}
			plain, scales := fit(x, true, nil), mat.NewDiagDense(d, flat(units))
			raw := fit(product(x, scales), true, units)
			wantMatrix(t, name+"θ in other units", product(scales, raw.Weights()), plain.Weights(), 1e-6)
			wantNear(t, name+"Norm", raw.Norm(), plain.Norm(), 1e-7)
			wantMatrix(t, name+"Dual", raw.Dual(), plain.Dual(), 1e-5)

			// Two free columns of ones are an intercept, and y itself is excluded.
			wider := generate(n, d+3, func(i, j int) float64 {
				return slices.Concat(x.RawRowView(i), []float64{1, 1, y.AtVec(i)})[j]
			})
			free := fit(wider, false, vector(append(slices.Repeat([]float64{1}, d), 0, 0, math.Inf(1))...))
			theta := flat(free.Weights())
			wantMatrix(t, name+"θ beside free columns", vector(theta[:d]...), plain.Weights(), 1e-6)
			wantNear(t, name+"the free weights", floats.Sum(theta[d:]), plain.Intercept(), 1e-6)
			wantNear(t, name+"Gap", free.Gap(), 0, 1e-9)
		}
	}
}

func TestBadWeightsAreNamed(t *testing.T) {
	x, y := matrix([]float64{1, 2}, []float64{3, 1}), vector(1, -1)
	for phrase, w := range map[string]mat.Vector{
		"Weights[1] is -1": vector(1, -1), "Weights[0] is NaN": vector(math.NaN(), 1),
		"Weights are all zero": vector(0, 0), "Weights has": vector(1, 1, 1),
	} {
		margin := &minnorm.MarginOptions{Cost: 1, RowWeights: w}
		for _, err := range []error{
			errorOf(minnorm.NewMinL1Classifier(ctx, x, y, margin)),
			errorOf(minnorm.NewKernelClassifier(ctx, minnorm.NTK{}, x, y, margin)),
			errorOf(minnorm.NewMinL1Interpolant(ctx, x, y, &minnorm.PursuitOptions{RowWeights: w})),
			errorOf(minnorm.LassoPath(ctx, x, y, []float64{1}, &minnorm.PursuitOptions{ColumnWeights: w})),
			errorOf(minnorm.NewBoost(x, y, &minnorm.BoostOptions{RowWeights: w})),
		} {
			wantError(t, err, err, phrase)
		}
	}
	wantError(t, errorOf(minnorm.NewBoost(x, y, &minnorm.BoostOptions{RowWeights: vector(1, math.Inf(1))})),
		minnorm.ErrNotFinite, "RowWeights[1]")
	wantError(t, errorOf(minnorm.NewMinL2Classifier(ctx, x, y,
		&minnorm.MarginOptions{Intercept: true, RowWeights: vector(1, 0)})), minnorm.ErrArgument, "RowWeights")
	wantMatrix(t, "BalancedWeights", must(minnorm.BalancedWeights(vector(7, 2, 7, 7, 0, 2))),
		vector(2.0/3, 1, 2.0/3, 2.0/3, 2, 1), 1e-15)
	wantError(t, errorOf(minnorm.BalancedWeights(vector(1, math.NaN()))), minnorm.ErrNotFinite)
}

// sparseSignal returns y = x₁ − x₂ + x₃ + noise.
func sparseSignal(seed uint64, n, d int, noise float64) (*mat.Dense, *mat.VecDense) {
	rng := seeded(seed)
	x := gaussian(rng, n, d)
	return x, vector(flat(generate(n, 1, func(i, _ int) float64 {
		return x.At(i, 0) - x.At(i, 1) + x.At(i, 2) + noise*rng.NormFloat64()
	}))...)
}

// With five rows, five folds leave out one each, however they are drawn.
func TestSelectLassoErrorsAreThoseOfRefits(t *testing.T) {
	x, y := sparseSignal(1, 5, 7, 0.3)
	weights := vector(1, 2, 3, 4, 5)
	o := minnorm.PursuitOptions{Intercept: true, RowWeights: weights}
	s := must(minnorm.SelectLasso(ctx, x, y, rand.NewPCG(1, 1), &o))
	for at := 0; at < len(s.Penalties); at += 7 {
		want := 0.0
		for i := range 5 {
			others := mat.VecDenseCopyOf(weights)
			others.SetVec(i, 0)
			o.RowWeights, o.Penalty = others, s.Penalties[at]*mat.Sum(others)/15
			miss := must(must(minnorm.NewMinL1Interpolant(ctx, x, y, &o)).Predict(x)).AtVec(i) - y.AtVec(i)
			want += weights.AtVec(i) * miss * miss / 15
		}
		wantNear(t, fmt.Sprint("the error at ", s.Penalties[at]), s.Errors[at], want, 1e-8)
	}
	o.RowWeights, o.Penalty = weights, s.Penalties[floats.MinIdx(s.Errors)]
	wantMatrix(t, "Best", s.Best.Weights(), must(minnorm.NewMinL1Interpolant(ctx, x, y, &o)).Weights(), 0)
}

func TestSelectLassoFindsTheSignal(t *testing.T) {
	for _, c := range []struct {
		name        string
		n, d        int
		noise, most float64
		timestamps  bool
	}{
		{"wide", 80, 200, 0.3, 0.25, false}, {"little noise", 60, 10, 1e-5, 1e-5, false},
		{"no noise", 60, 100, 0, 1e-7, false}, {"beside dates in nanoseconds", 100, 8, 0.1, 0.06, true},
	} {
		x, y := sparseSignal(2, c.n, c.d, c.noise)
		for i := 0; i < c.n && c.timestamps; i++ {
			x.Set(i, 5, 1.7e18+1e16*x.At(i, 5))
		}
		s := must(minnorm.SelectLasso(ctx, x, y, rand.NewPCG(1, 1), &minnorm.PursuitOptions{Intercept: true}))
		wantMatrix(t, c.name, s.Best.Weights(), vector(append([]float64{1, -1, 1}, make([]float64, c.d-3)...)...), c.most)
	}
	x, y := sparseSignal(3, 6, 3, 0)
	constant := must(minnorm.SelectLasso(ctx, x, vector(2, 2, 2, 2, 2, 2), rand.NewPCG(1, 1),
		&minnorm.PursuitOptions{Intercept: true}))
	wantNear(t, "the fit to a constant", constant.Best.Intercept()+constant.Best.Norm()+constant.Errors[0], 2, 0)
	wantError(t, errorOf(minnorm.SelectLasso(ctx, x, y, rand.NewPCG(1, 1),
		&minnorm.PursuitOptions{RowWeights: vector(0, 0, 1, 1, 1, 1)})), minnorm.ErrShape, "only 4 rows")
	wantError(t, errorOf(minnorm.SelectLasso(ctx, x, y, nil, nil)), minnorm.ErrArgument)

	x, y = sparseSignal(3, 10, 3, 1)
	hard := vector(append(slices.Repeat([]float64{math.Inf(1)}, 5), 1, 1, 1, 1, 1)...)
	wantError(t, errorOf(minnorm.SelectLasso(ctx, x, y, rand.NewPCG(1, 1), &minnorm.PursuitOptions{RowWeights: hard})),
		minnorm.ErrNotInterpolable, "fold 1 of 5")
}

func BenchmarkSelectLasso(b *testing.B) {
	x, y := sparseSignal(1, 300, 1500, 1)
	for b.Loop() {
		must(minnorm.SelectLasso(ctx, x, y, rand.NewPCG(1, 1), &minnorm.PursuitOptions{Intercept: true}))
	}
}
