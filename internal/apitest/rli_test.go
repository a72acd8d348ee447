package apitest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/minnorm/minnorm"
)

func draw(law minnorm.Law, n, d int, seed uint64) *mat.Dense {
	return must(minnorm.RegressionModel{Law: law}.Sample(n, d, seeded(seed))).X
}

func isometry(x mat.Matrix, degree int) *minnorm.RestrictedLowerIsometry {
	return must(minnorm.NewRestrictedLowerIsometry(smallTiles, minnorm.ExpKernel{}, x, degree))
}

// skewed is −½ four times in five, and otherwise 2.
var skewed = minnorm.CoordinateLaw{
	Draw:   func(rng *rand.Rand) float64 { return []float64{2, -0.5}[min(rng.IntN(5), 1)] },
	Moment: func(k int) float64 { return 0.8*math.Pow(-0.5, float64(k)) + 0.2*math.Pow(2, float64(k)) },
}

func TestIsometryMatchesSingularValues(t *testing.T) {
	laws := []minnorm.Law{nil, cube, sphere, skewed, minnorm.StudentLaw{Nu: 5}}
	kernels := []minnorm.SeriesKernel{
		minnorm.ExpKernel{}, minnorm.NTK{}.Series(), minnorm.LinearKernel{},
		minnorm.PolynomialKernel{Coef: []float64{1, 1, 0, 1}}, minnorm.NTK{Bias: true}.Series(),
	}
	for seed := range uint64(200) {
		rng := seeded(seed)
		d, degree := 1+rng.IntN(7), 1+rng.IntN(3)
		n := []int{1, 7, 30, 60, 110, 700}[rng.IntN(6)]
		r := must(minnorm.NewRestrictedLowerIsometry(
			contexts[seed%2], kernels[rng.IntN(5)], draw(laws[rng.IntN(5)], n, d, seed), degree))
		var svd mat.SVD
		svd.Factorize(must(r.Phi(ctx)), mat.SVDNone)
		rank := svd.Rank(1e-11)
		if r.Rank != rank || r.Features != combin.Binomial(d+degree, degree) {
			t.Errorf("seed %d: rank %d of %d features, want %d", seed, r.Rank, r.Features, rank)
			continue
		}
		values := svd.Values(nil)
		want := values[rank-1] * values[rank-1] / float64(n)
		wantNear(t, fmt.Sprint("λ_min of seed ", seed), r.Min, want, 1e-10*want+1e-15*values[0]*values[0]/float64(n))
		wantNear(t, "the scaled λ_min", r.Scaled, math.Pow(float64(d), float64(degree))*r.Min, 0)
	}
}

func TestDeficientRanksAtSize(t *testing.T) {
	for _, c := range []struct {
		law                minnorm.Law
		n, d, degree, rank int
	}{
		{cube, 200_000, 4, 3, 15}, {sphere, 200_000, 3, 3, 16}, {cube, 650, 14, 3, 470}, {cube, 3000, 14, 3, 470},
		{sphere, 450, 12, 3, 442}, {nil, 50, 1000, 4, 50},
	} {
		r := must(minnorm.NewRestrictedLowerIsometry(ctx, minnorm.ExpKernel{}, draw(c.law, c.n, c.d, 1), c.degree))
		if r.Rank != c.rank {
			t.Errorf("%+v has rank %d", c, r.Rank)
		}
	}
}

func TestFeaturesAndPolynomials(t *testing.T) {
	r := isometry(matrix([]float64{2, 3}), 2)
	if got := fmt.Sprint(must(r.MultiIndices(ctx))); got != "[[0 0] [1 0] [0 1] [2 0] [1 1] [0 2]]" {
		t.Errorf("the multi-indices are %s", got)
	}
	root := math.Sqrt2
	wantMatrix(t, "Φ", must(r.Phi(ctx)), vector(1, 2/root, 3/root, 4/(2*root), 6/2.0, 9/(2*root)).T(), 1e-15)
	wantMatrix(t, "Ψ", must(r.Psi(ctx, nil)), vector(1, 2/root, 3/root, 3/4.0, 6/2.0, 8/4.0).T(), 1e-15)
	wantMatrix(t, "the polynomials of signs",
		must(r.Polynomials(cube)), matrix([]float64{1, 0, 0}, []float64{0, 1, 0}, []float64{-1, 0, 1}), 0)

	last := func(law minnorm.Law) mat.Matrix {
		return vector(mat.Row(nil, 10, must(isometry(matrix([]float64{1}), 10).Polynomials(law)))...)
	}
	wantMatrix(t, "Hermite's",
		last(nil), scaled(1/math.Sqrt(3628800), vector(-945, 0, 4725, 0, -3150, 0, 630, 0, -45, 0, 1)), 1e-11)
	wantMatrix(t, "Legendre's", last(minnorm.UniformLaw{}),
		scaled(math.Sqrt(21)/256,
			vector(-63, 0, 3465/3.0, 0, -30030/9.0, 0, 90090/27.0, 0, -109395/81.0, 0, 46189/243.0)), 1e-8)
	// Student's t with ν = 5 has a fourth moment of 9.
	wantMatrix(t, "Student's", vector(mat.Row(nil, 2, must(r.Polynomials(minnorm.StudentLaw{Nu: 5})))...),
		scaled(1/math.Sqrt(8), vector(-1, 0, 1)), 1e-15)
}

func TestLambdaNorms(t *testing.T) {
	for _, law := range []minnorm.Law{nil, minnorm.UniformLaw{}, skewed} {
		r := isometry(draw(law, 3, 4, 1), 3)
		var svd mat.SVD
		svd.Factorize(must(r.Lambda(ctx, law)), mat.SVDNone)
		norm, inverse, err := r.LambdaNorms(ctx, law)
		wantMatrix(t, "the norms",
			vector(norm, 1/must(inverse, err)), vector(svd.Values(nil)[0], svd.Values(nil)[r.Features-1]), 1e-11)
	}
	for d, want := range map[int]*mat.VecDense{5: vector(1.48, 1.05), 40: vector(1.42, 1.01)} {
		norm, inverse, err := isometry(draw(nil, 3, d, 1), 2).LambdaNorms(ctx, nil)
		wantMatrix(t, "the norms", vector(norm, must(inverse, err)), want, 0.005)
	}
}

// A Gauss–Legendre grid gives the uniform law's moments exactly.
func TestMomentsMatchAGrid(t *testing.T) {
	const d, degree, side = 3, 3, 7
	nodes, weights := make([]float64, side), make([]float64, side)
	quad.Legendre{}.FixedLocations(nodes, weights, -math.Sqrt(3), math.Sqrt(3))
	floats.Scale(1/floats.Sum(weights), weights)
	grid, law := combin.Cartesian(slices.Repeat([]int{side}, d)), minnorm.UniformLaw{}
	r := isometry(generate(len(grid), d, func(i, j int) float64 { return nodes[grid[i][j]] }), degree)
	mean := func(f func(i int) float64) (sum float64) {
		for i, at := range grid {
			sum += weights[at[0]] * weights[at[1]] * weights[at[2]] * f(i)
		}
		return sum
	}
	psi, u := must(r.Psi(ctx, law)), gaussian(seeded(1), r.Features, 1)
	f, outside := product(psi, u), 0.0
	second := mean(func(i int) float64 { return math.Pow(f.At(i, 0), 2) })
	fourth := mean(func(i int) float64 { return math.Pow(f.At(i, 0), 4) })
	for i := range grid {
		if math.Pow(f.At(i, 0), 2) >= second/4 {
			outside++
		}
	}
	probability, bound, err := r.SmallBall(ctx, law, u.ColView(0), 0.25)
	wantMatrix(t, "the small ball",
		vector(probability, must(bound, err)), vector(outside/float64(len(grid)), 9.0/16*second*second/fourth), 1e-12)

	dependent := 0.0
	for _, c := range combin.Combinations(r.Features, 3) {
		if math.Abs(mean(func(i int) float64 { return psi.At(i, c[0]) * psi.At(i, c[1]) * psi.At(i, c[2]) })) > 1e-12 {
			dependent++
		}
	}
	wantNear(t, "the share", must(r.ThirdMomentShare(law)), dependent/float64(combin.Binomial(r.Features, 3)), 1e-15)
}

func TestIsometryRefusesBadInput(t *testing.T) {
	exp, x := minnorm.ExpKernel{}, draw(nil, 5, 3, 1)
	build := func(k minnorm.SeriesKernel, x mat.Matrix, degree int) error {
		return errorOf(minnorm.NewRestrictedLowerIsometry(ctx, k, x, degree))
	}
	wantError(t, build(exp, huge{500_000, 1000}, 2), minnorm.ErrTooLarge, "bytes")
	wantError(t, build(exp, huge{5, 1000}, 20), minnorm.ErrTooLarge, "features")
	wantError(t, build(exp, x, math.MaxInt), minnorm.ErrTooLarge)
	wantError(t, build(exp, x, -1), minnorm.ErrArgument, "degree")
	wantError(t, build(nil, x, 1), minnorm.ErrArgument, "nil")
	wantError(t, build(minnorm.LinearKernel{}, x, 0), minnorm.ErrArgument, "zero")
	wantError(t, build(minnorm.LinearKernel{}, mat.NewDense(9, 2, nil), 1), minnorm.ErrArgument, "zero")
	wantError(t, build(minnorm.PolynomialKernel{Coef: []float64{1, -1}}, x, 1),
		minnorm.ErrNotPositiveSemidefinite, "Coefficient(1)")
	wantError(t, build(minnorm.NTK{}.Series(), matrix([]float64{1, 1}, []float64{0, 0}), 1),
		minnorm.ErrArgument, "row 1")
	wantError(t, build(exp, scaled(1e200, x), 1), minnorm.ErrNotFinite)
	wantError(t, build(exp, scaled(1e200, x), 2), minnorm.ErrNotFinite)

	wantError(t, build(minnorm.ExpKernel{Scale: 0.01}, draw(nil, 251, 5, 3), 5),
		minnorm.ErrNoConvergence, "at least 251")
	near := draw(nil, 500, 3, 1)
	wantError(t, build(exp, generate(500, 3, func(i, j int) float64 { return 1000 + near.At(i, j) }), 2),
		minnorm.ErrNoConvergence, "centre")

	r, student := isometry(x, 2), func(nu float64) minnorm.Law { return minnorm.StudentLaw{Nu: nu} }
	_, _, err := r.SmallBall(ctx, student(8), ones(10), 0.25)
	wantError(t, err, minnorm.ErrArgument, "no moment of order 8")
	wantError(t, errorOf(r.ThirdMomentShare(student(6))), minnorm.ErrArgument, "no moment of order 6")
	wantError(t, errorOf(r.Psi(ctx, student(4))), minnorm.ErrArgument, "no moment of order 4")
	wantError(t, errorOf(r.Psi(ctx, sphere)), minnorm.ErrArgument, "independent")
	wantError(t, errorOf(r.Polynomials(minnorm.CoordinateLaw{
		Draw: skewed.Draw, Moment: func(int) float64 { return 2 },
	})), minnorm.ErrArgument, "no law")
	wantError(t, errorOf(must(minnorm.NewRestrictedLowerIsometry(ctx, minnorm.NTK{}.Series(), x, 3)).Lambda(ctx, nil)),
		minnorm.ErrArgument, "Coefficient(3)")
	wantError(t, errorOf(isometry(draw(nil, 2, 1000, 1), 3).Theta(ctx)), minnorm.ErrTooLarge)
	wantError(t, errorOf(new(minnorm.RestrictedLowerIsometry).Phi(ctx)), minnorm.ErrArgument, "zero value")
}
