package apitest

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
)

// A kriging is the bordered system, inverted whole by gonum. It has a degree of −1 to 1.
type kriging struct {
	k          minnorm.Kernel
	x          *mat.Dense
	n, m       int
	m0, solved mat.Dense
}

func newKriging(k minnorm.Kernel, x *mat.Dense, degree int, ridges []float64) *kriging {
	n, d := x.Dims()
	r := &kriging{k: k, x: x, n: n, m: []int{0, 1, 1 + d}[degree+1]}
	u := r.border(x)
	r.m0 = *generate(n+r.m, n+r.m, func(i, j int) float64 {
		if min(i, j) >= n {
			return 0
		}
		return u.At(min(i, j), max(i, j))
	})
	for i, ridge := range ridges {
		r.m0.Set(i, i, r.m0.At(i, i)+ridge)
	}
	must(0, r.solved.Inverse(&r.m0))
	return r
}

func (r *kriging) border(z *mat.Dense) *mat.Dense {
	return generate(z.RawMatrix().Rows, r.n+r.m, func(i, j int) float64 {
		if j < r.n {
			return r.k.Eval(z.RawRowView(i), r.x.RawRowView(j))
		}
		return append([]float64{1}, z.RawRowView(i)...)[j-r.n]
	})
}

// influence has the weight of each target in the prediction at each row of z.
func (r *kriging) influence(z *mat.Dense) *mat.Dense {
	return product(r.border(z), r.solved.Slice(0, r.n+r.m, 0, r.n))
}

func (r *kriging) logLikelihood(y mat.Vector) float64 {
	logDet, _ := mat.LogDet(&r.m0)
	if r.m > 0 {
		p := r.m0.Slice(0, r.n, r.n, r.n+r.m)
		volume, _ := mat.LogDet(product(p.T(), p))
		logDet -= volume
	}
	return -(mat.Inner(y, r.solved.Slice(0, r.n, 0, r.n), y) + logDet + float64(r.n-r.m)*math.Log(2*math.Pi)) / 2
}

// A trendCase is a fit to rows of which the first few may have no weight.
type trendCase struct {
	name    string
	o       options
	dropped int
	*kriging
}

func trendCases(k minnorm.Kernel, x *mat.Dense, degrees []int, ridges ...float64) (cases []trendCase) {
	n, d := x.Dims()
	for _, degree := range degrees {
		for _, ridge := range ridges {
			for _, dropped := range []int{0, 3} {
				c := trendCase{
					o: options{Ridge: ridge, Intercept: degree == 0, Degree: max(degree, 0)}, dropped: dropped,
				}
				c.name = fmt.Sprintf("%T at degree %d and ridge %v, less %d rows", k, degree, ridge, dropped)
				own := slices.Repeat([]float64{ridge}, n-dropped)
				if dropped > 0 {
					weights := mat.NewVecDense(n, nil)
					for i := range own {
						weights.SetVec(dropped+i, math.Exp(float64(i%7-3)))
						own[i] /= weights.AtVec(dropped + i)
					}
					c.o.RowWeights = weights
				}
				c.kriging = newKriging(k, mat.DenseCopyOf(x.Slice(dropped, n, 0, d)), degree, own)
				cases = append(cases, c)
			}
		}
	}
	return cases
}

func TestAFactorWithTrendAndWeightsIsTheBorderedSystem(t *testing.T) {
	const n = 45
	rng := seeded(1)
	x, y, z := gaussian(rng, n, 3), gaussian(rng, n, 2), gaussian(rng, 5, 3)
	narrow := must(minnorm.NewRandomFeatures(minnorm.GaussianKernel{}, 12, 3, rng))
	wide := must(minnorm.NewRandomFeatures(minnorm.LaplaceKernel{}, 300, 3, rng))
	all := []int{-1, 0, 1}
	for _, c := range slices.Concat(
		trendCases(minnorm.MaternKernel{}, x, all, 0, 0.3),
		trendCases(minnorm.KernelFunc(minnorm.NTK{}.Eval), x, all, 0.3),
		trendCases(minnorm.SplineKernel{}, x, all[2:], 0, 0.3),
		trendCases(minnorm.SplineKernel{Power: 1}, x, all[1:], 0, 0.3),
		trendCases(minnorm.PolynomialKernel{Coef: []float64{1, 2, 1}}, x, all, 0.3),
		trendCases(narrow, x, all, 0.3),
		trendCases(wide, x, all, 0, 0.3),
	) {
		kept := y.Slice(c.dropped, n, 0, 2).(*mat.Dense)
		influence, coef := c.influence(z), product(c.solved.Slice(0, c.n+c.m, 0, c.n), kept)
		explained, dropped := product(c.border(z), &c.solved, c.border(z).T()), product(c.influence(x), kept)
		// At so small a Tol, a polynomial kernel takes its features.
		_, polynomial := c.k.(minnorm.PolynomialKernel)
		if polynomial {
			c.o.Tol, c.o.LeastSquares = 1e-15, true
		}
		g := must(minnorm.NewGramFactor(smallTiles, c.k, x, &c.o))
		f := must(g.Interpolate(smallTiles, y))
		check := func(what string, got, want mat.Matrix) { wantMatrix(t, what+" of "+c.name, got, want, 1e-8) }
		check("the fit", must(f.Predict(ctx, z)), product(influence, kept))
		check("the coefficients", f.Coefficients().Slice(c.dropped, n, 0, 2), coef.Slice(0, c.n, 0, 2))
		if c.m > 0 {
			check("the trend", f.Trend(), coef.Slice(c.n, c.n+c.m, 0, 2))
		}
		a := coef.Slice(0, c.n, 0, 1)
		check("the norm", vector(f.Norms()[0]*f.Norms()[0]), product(a.T(), c.border(c.x).Slice(0, c.n, 0, c.n), a))
		check("the noise gain", must(g.NoiseGain(smallTiles, z)), generate(5, 1, func(i, _ int) float64 {
			return mat.Dot(influence.RowView(i), influence.RowView(i))
		}))
		check("the variance", must(g.Variance(smallTiles, z)), generate(5, 1, func(i, _ int) float64 {
			return c.k.Eval(z.RawRowView(i), z.RawRowView(i)) - explained.At(i, i)
		}))
		check("the likelihood", vector(must(g.LogLikelihood(ctx, y))...),
			vector(c.logLikelihood(kept.ColView(0)), c.logLikelihood(kept.ColView(1))))
		check("leave-one-out", must(g.LeaveOneOut(smallTiles, y)), generate(n, 2, func(i, j int) float64 {
			if at := i - c.dropped; at >= 0 {
				return y.At(i, j) - coef.At(at, j)/c.solved.At(at, at)
			}
			return dropped.At(i, j)
		}))
		if f.Rank() != c.n || f.Residual() > 1e-10 {
			t.Errorf("%s has rank %d and residual %v", c.name, f.Rank(), f.Residual())
		}
	}
}

var allSolvers = []minnorm.Solver{minnorm.DirectSolver, minnorm.IterativeSolver, minnorm.MatrixFreeSolver}

// With small tiles, so many rows take the direct route in mixed precision.
func TestEveryRouteTakesATrendAndWeights(t *testing.T) {
	const n = 250
	rng := seeded(2)
	x, y, z, k := gaussian(rng, n, 4), gaussian(rng, n, 1), gaussian(rng, 5, 4), minnorm.LaplaceKernel{}
	far := generate(n, 1, func(i, _ int) float64 { return y.At(i, 0) + 1e6 })
	for _, c := range trendCases(k, x, []int{-1, 0, 1}, 0, 0.1) {
		want := product(c.influence(z), y.Slice(c.dropped, n, 0, 1))
		for _, c.o.Solver = range allSolvers {
			c.o.Tol = 1e-10
			f := must(minnorm.NewKernelInterpolant(smallTiles, k, x, y, &c.o))
			wantMatrix(t, c.name, must(f.Predict(ctx, z)), want, 1e-8)
			if c.m == 1 {
				f := must(minnorm.NewKernelInterpolant(
					smallTiles, minnorm.PrecomputedKernel{}, must(minnorm.Gram(ctx, k, x)), far, &c.o))
				got := must(f.Predict(ctx, must(minnorm.CrossGram(ctx, k, z, x))))
				wantMatrix(t, "an offset to "+c.name,
					generate(5, 1, func(i, _ int) float64 { return got.At(i, 0) - 1e6 }), want, 1e-8)
			}
		}
	}
}

func TestATrendCostsNoPasses(t *testing.T) {
	x, y := uniform(3, 2500, 3), gaussian(seeded(4), 2500, 1)
	fit := func(degree int) *minnorm.KernelInterpolant {
		o := &options{Degree: degree, Solver: minnorm.IterativeSolver}
		return must(minnorm.NewKernelInterpolant(ctx, minnorm.LaplaceKernel{}, x, y, o))
	}
	if with, without := fit(3).Passes(), fit(0).Passes(); with > without+1 || without < 4 {
		t.Errorf("%d passes with a trend, and %d without", with, without)
	}
}

// Without a ridge, the fit to contradictory rows passes through their weighted mean.
func TestWeightsShareOutRepeatedRows(t *testing.T) {
	x, y := vector(0, 1, 1, 2, 5, 1), vector(1, 2, 6, 0, 3, 100)
	for _, solver := range allSolvers {
		for degree := range 4 {
			o := &options{
				Degree: degree, LeastSquares: true, Solver: solver, RowWeights: vector(1, 3, 1, 2, 1, 0), Tol: 1e-10,
			}
			f := must(minnorm.NewKernelInterpolant(ctx, minnorm.MaternKernel{}, x, y, o))
			wantMatrix(t, fmt.Sprint("solver ", solver, ", degree ", degree),
				must(f.Predict(ctx, x)), vector(1, 3, 3, 0, 3, 3), 1e-9)
			wantNear(t, "the rank", float64(f.Rank()), 4, 0)
		}
	}
}

func TestMinL2InterpolantTakesAnInterceptAndWeights(t *testing.T) {
	rng := seeded(5)
	for _, size := range [][2]int{{12, 30}, {30, 4}} {
		n, d := size[0], size[1]
		x, y, z := gaussian(rng, n, d), gaussian(rng, n, 1), gaussian(rng, 4, d)
		for _, c := range trendCases(minnorm.LinearKernel{}, x, []int{-1, 0}, []float64{0, 0.2}[min(n/d, 1):]...) {
			// With an intercept, moving the rows changes nothing. Far out, that takes QR.
			for _, offset := range []float64{0, 1e7}[:1+c.m] {
				moved := func(m *mat.Dense) *mat.Dense {
					return generate(m.RawMatrix().Rows, d, func(i, j int) float64 { return m.At(i, j) + offset })
				}
				f := must(minnorm.NewMinL2Interpolant(ctx, moved(x), y.ColView(0), &c.o))
				wantMatrix(t, c.name,
					must(f.Predict(moved(z))), product(c.influence(z), y.Slice(c.dropped, n, 0, 1)), 1e-10+1e-14*offset)
			}
		}
	}
	days := generate(40, 1, func(i, _ int) float64 { return 1.7e9 + 86400*float64(i*i) })
	y := mat.Col(nil, 0, gaussian(rng, 40, 1))
	weights := mat.Col(nil, 0, generate(40, 1, func(i, _ int) float64 { return float64(i) }))
	intercept, slope := stat.LinearRegression(mat.Col(nil, 0, days), y, weights, false)
	f := must(minnorm.NewMinL2Interpolant(ctx, days, vector(y...),
		&options{Intercept: true, LeastSquares: true, RowWeights: vector(weights...)}))
	wantMatrix(t, "a weighted line", vector(f.Intercept()/intercept, f.Weights().AtVec(0)/slope), vector(1, 1), 1e-10)
}

// A constant added to the kernel is an intercept with a penalty, which vanishes as it grows.
func TestLearningCurveTakesAnIntercept(t *testing.T) {
	const n = 120
	rng := seeded(6)
	x := gaussian(rng, n, 3)
	y := generate(n, 2, func(i, j int) float64 { return 4 + math.Sin(x.At(i, j)) + 0.2*rng.NormFloat64() })
	k := minnorm.LaplaceKernel{Gamma: 2}
	raised := minnorm.KernelFunc(func(x, z []float64) float64 { return 1e6 + k.Eval(x, z) })
	for _, ridge := range []float64{0, 0.1} {
		got := must(minnorm.NewLearningCurve(smallTiles, k, x, y, seeded(7), &options{Ridge: ridge, Intercept: true}))
		want := must(minnorm.NewLearningCurve(smallTiles, raised, x, y, seeded(7), &options{Ridge: ridge}))
		for _, rows := range []int64{8, 40, n, 4 * n} {
			a, b := must(got.At(rows)), must(want.At(rows))
			wantMatrix(t, fmt.Sprint("the forecast at ", rows),
				vector(a.MSE, a.High, a.NoiseGain), vector(b.MSE, b.High, b.NoiseGain), 1e-4)
		}
	}
}

func TestARowOfNoWeightHasNoSay(t *testing.T) {
	const n = 100
	x := generate(n, 1, func(i, _ int) float64 { return float64(min(i, 1)) * (1.7e12 + float64(i)) })
	y := gaussian(seeded(8), n, 1)
	weights := generate(n, 1, func(i, _ int) float64 { return float64(min(i, 1)) }).ColView(0)
	features := must(minnorm.NewRandomFeatures(minnorm.GaussianKernel{Gamma: 0.01}, 20, 1, seeded(9)))
	for _, k := range []minnorm.Kernel{features, minnorm.NTK{}, minnorm.SplineKernel{}} {
		others := x.Slice(1, n, 0, 1)
		got := must(minnorm.NewKernelInterpolant(ctx, k, x, y, &options{Ridge: 1e-3, RowWeights: weights}))
		want := must(minnorm.NewKernelInterpolant(ctx, k, others, y.Slice(1, n, 0, 1), &options{Ridge: 1e-3}))
		wantMatrix(t, fmt.Sprintf("%T", k), must(got.Predict(ctx, others)), must(want.Predict(ctx, others)), 1e-9)
	}
}

func TestALightRowMustBeInterpolatedToo(t *testing.T) {
	x, y, o := vector(0, 1, 2, 2), vector(1, 2, 3, 30), &options{RowWeights: vector(1, 1, 1, 1e-16)}
	wantError(t, errorOf(minnorm.NewKernelInterpolant(ctx, minnorm.LaplaceKernel{}, x, y, o)),
		minnorm.ErrNotInterpolable)
	path, err := minnorm.RidgePath(ctx, minnorm.LaplaceKernel{}, x, y, []float64{0, 1}, o)
	wantError(t, err, minnorm.ErrNotInterpolable, "ridges[0]")
	if path[1].Interpolant == nil {
		t.Error("the ridge has no fit")
	}
}

// The line through these has the residuals −0.1, 0.8, −1.3 and 0.6.
func TestLinearFitsShareOneResidual(t *testing.T) {
	x, y := vector(0, 1, 2, 3), vector(101, 103, 102, 105)
	want := math.Sqrt(2.7) / mat.Norm(y, 2)
	squares := must(minnorm.NewMinL2Interpolant(ctx, x, y, &options{Intercept: true, LeastSquares: true}))
	lasso := must(minnorm.NewMinL1Interpolant(ctx, x, y, &minnorm.PursuitOptions{Intercept: true, Penalty: 1e-5}))
	wantMatrix(t, "the residuals", vector(squares.Residual(), lasso.Residual()), vector(want, want), 1e-9)
}
