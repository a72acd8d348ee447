package apitest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"

	"github.com/minnorm/minnorm"
)

type linearClassifier interface {
	Weights() *mat.VecDense
	Intercept() float64
	Margin() float64
	Dual() *mat.VecDense
	Gap() float64
	MarginRows() []int
	Decision(mat.Matrix) (*mat.VecDense, error)
	Predict(mat.Matrix) (*mat.VecDense, error)
}

// classify fits the classifier of least L1 or L2 norm.
func classify(norm float64, x mat.Matrix, y mat.Vector, intercept bool) (linearClassifier, error) {
	o := &minnorm.MarginOptions{Intercept: intercept}
	if norm == 1 {
		return minnorm.NewMinL1Classifier(smallTiles, x, y, o)
	}
	return minnorm.NewMinL2Classifier(smallTiles, x, y, o)
}

// signed returns Z, the rows of x multiplied by their labels.
func signed(x mat.Matrix, y mat.Vector) *mat.Dense {
	n, p := x.Dims()
	return generate(n, p, func(i, j int) float64 { return y.AtVec(i) * x.At(i, j) })
}

func entries(v mat.Matrix) []float64 { return mat.Col(nil, 0, v) }

func ones(n int) *mat.VecDense { return vector(slices.Repeat([]float64{1}, n)...) }

func wantProbabilities(t *testing.T, eta mat.Vector) {
	t.Helper()
	if mat.Min(eta) < 0 || math.Abs(mat.Sum(eta)-1) > 1e-14 {
		t.Errorf("η has least entry %v and sum %v", mat.Min(eta), mat.Sum(eta))
	}
}

// wantOptimal checks a classifier against its dual, with none of the package's code.
func wantOptimal(t *testing.T, norm float64, x mat.Matrix, y mat.Vector, c linearClassifier, tol float64) {
	t.Helper()
	z, theta, eta := signed(x, y), c.Weights(), c.Dual()
	for i, v := range entries(product(z, theta)) {
		v += y.AtVec(i) * c.Intercept()
		onMargin := slices.Contains(c.MarginRows(), i)
		if v < 1-1e-13 || onMargin && v > 1+tol || !onMargin && (eta.AtVec(i) > 0 || v < 1+1e-10) {
			t.Fatalf("L%v: row %d has the margin %.17g and η = %g; listed: %t", norm, i, v, eta.AtVec(i), onMargin)
		}
	}
	wantProbabilities(t, eta)
	wantNear(t, "Margin·‖θ‖", c.Margin()*mat.Norm(theta, norm), 1, 1e-14)
	wantNear(t, "the bound over the margin", floats.Norm(entries(product(z.T(), eta)), 1/(1-1/norm))/c.Margin(), 1, tol)
	wantNear(t, "b·Σηy", c.Intercept()*mat.Dot(eta, y), 0, tol)
	wantNear(t, "the gap", c.Gap(), 0, tol)
	wantMatrix(t, "the labels", must(c.Predict(x)), y, 0)
	if least := mat.Min(signed(must(c.Decision(x)), y)); least < 1 {
		t.Errorf("Decision leaves a margin of %.17g", least)
	}
	if l1, ok := c.(*minnorm.MinL1Classifier); ok && len(l1.Support()) > len(c.MarginRows()) {
		t.Errorf("not a vertex: %d weights on %d rows", len(l1.Support()), len(c.MarginRows()))
	}
}

func certificate(t *testing.T, y mat.Vector, intercept bool, err error) *mat.VecDense {
	t.Helper()
	var proof *minnorm.NotSeparableError
	if !errors.As(err, &proof) || !errors.Is(err, minnorm.ErrNotSeparable) {
		t.Fatalf("got %v, want a NotSeparableError", err)
	}
	wantProbabilities(t, proof.Certificate)
	if intercept {
		wantNear(t, "Σηy", mat.Dot(proof.Certificate, y), 0, 1e-9)
	}
	return proof.Certificate
}

func wantCertificate(t *testing.T, x mat.Matrix, y mat.Vector, intercept bool, err error) {
	t.Helper()
	for j, v := range entries(product(signed(x, y).T(), certificate(t, y, intercept, err))) {
		wantNear(t, fmt.Sprint("column ", j, " of Zᵀη"), v, 0, 1e-9*floats.Norm(mat.Col(nil, j, x), math.Inf(1)))
	}
}

func TestClassifiersOnAClosedForm(t *testing.T) {
	y := vector(1, -1, -1, 1)
	for _, size := range []float64{1, 1e-12, 1e12, 1e-290, 1e290} {
		x := scaled(size,
			signed(matrix([]float64{2, 0, 0}, []float64{2, 0, 0}, []float64{0, 1, 0}, []float64{0, 1, 0}), y))
		for norm, margin := range map[float64]float64{1: 2.0 / 3, 2: 2 / math.Sqrt(5)} {
			c := must(classify(norm, x, y, false))
			wantMatrix(t, "θ", scaled(size, c.Weights()), vector(0.5, 1, 0), 1e-15)
			wantNear(t, "the margin", c.Margin()/size, margin, 1e-15)
			if l1, ok := c.(*minnorm.MinL1Classifier); ok && !slices.Equal(l1.Support(), []int{0, 1}) {
				t.Errorf("the support is %v", l1.Support())
			}
		}
	}
}

func TestInterceptIsFree(t *testing.T) {
	for _, norm := range []float64{1, 2} {
		for _, shift := range []float64{0, 1e3, -1e9} {
			c := must(classify(norm, vector(shift+1, shift+5, shift+6), vector(-1, 1, 1), true))
			wantNear(t, "θ", c.Weights().AtVec(0), 0.5, 1e-15*(1+math.Abs(shift)))
			wantNear(t, "the boundary", -c.Intercept()/c.Weights().AtVec(0), shift+3, 1e-14*(1+math.Abs(shift)))
		}
		wantError(t, errorOf(classify(norm, vector(1, 2), ones(2), true)), minnorm.ErrArgument, "both classes")
	}
}

// simplexNorm is the least ‖θ‖₁ with Zθ ≥ b, or Zθ = b, by gonum's simplex.
func simplexNorm(z *mat.Dense, b []float64, equality bool) float64 {
	n, p := z.Dims()
	var a mat.Dense
	a.Augment(z, scaled(-1, z))
	cost := slices.Repeat([]float64{1}, 2*p)
	if !equality {
		a = *generate(n, 2*p+n, func(i, j int) float64 {
			if j < 2*p {
				return a.At(i, j)
			}
			return -mat.NewDiagDense(n, entries(ones(n))).At(i, j-2*p)
		})
		cost = append(cost, make([]float64, n)...)
	}
	norm, _, err := lp.Simplex(cost, &a, b, 1e-11, nil)
	return must(norm, err)
}

func TestMinL1MatchesGonumsSimplex(t *testing.T) {
	rng := seeded(1)
	for trial := range 30 {
		n := 1 + trial/3
		x, y, targets := gaussian(rng, n, 2*n+trial%3), randomLabels(uint64(trial), n), gaussian(rng, n, 1)
		c := must(minnorm.NewMinL1Classifier(ctx, x, y, nil))
		wantNear(t, "the margin", c.Margin()*simplexNorm(signed(x, y), entries(ones(n)), false), 1, 1e-10)
		f := must(minnorm.NewMinL1Interpolant(ctx, x, targets.ColView(0), nil))
		wantNear(t, "the norm", f.Norm()/simplexNorm(x, entries(targets), true), 1, 1e-10)
	}
}

func TestClassifiersOnHardData(t *testing.T) {
	designs := []struct {
		name  string
		entry func(rng *rand.Rand, j int) float64
		tol   float64
	}{
		{"Gaussian", func(rng *rand.Rand, _ int) float64 { return rng.NormFloat64() }, 1e-9},
		{"0 and 1", func(rng *rand.Rand, _ int) float64 { return float64(rng.IntN(2)) }, 1e-9},
		{"signs", func(rng *rand.Rand, _ int) float64 { return float64(2*rng.IntN(2) - 1) }, 1e-9},
		// Rounding alone leaves 1e8·ε over the margin in the bound.
		{"mixed units", func(rng *rand.Rand, j int) float64 {
			return rng.NormFloat64() * []float64{1e8, 1, 1, 1, 1, 1, 1}[j%7]
		}, 1e-5},
	}
	for _, design := range designs {
		t.Run(design.name, func(t *testing.T) {
			rng, separable := seeded(2), 0
			for trial, size := range [][2]int{
				{2, 1}, {9, 1}, {19, 21}, {21, 19}, {40, 300}, {96, 40}, {97, 60}, {170, 120}, {170, 70}, {400, 12},
			} {
				x := generate(size[0], size[1], func(_, j int) float64 { return design.entry(rng, j) })
				y := randomLabels(uint64(trial), size[0])
				x.SetCol(size[1]/2, mat.Col(nil, size[1]/3, x))
				y.SetVec(0, -y.AtVec(1))
				for _, intercept := range []bool{false, true} {
					_, verdict := classify(1, x, y, intercept)
					for _, norm := range []float64{1, 2} {
						if c, err := classify(norm, x, y, intercept); verdict == nil {
							wantOptimal(t, norm, x, y, must(c, err), design.tol)
							separable++
						} else {
							wantCertificate(t, x, y, intercept, err)
						}
					}
				}
			}
			if separable < 12 || separable > 32 {
				t.Errorf("%d of 40 problems are separable", separable)
			}
		})
	}
}

func TestInseparableData(t *testing.T) {
	for _, x := range []*mat.Dense{
		matrix([]float64{1, 2}, []float64{-1, -2}, []float64{3, 1}),
		matrix([]float64{1, 2}, []float64{0, 0}, []float64{3, 1}),
		mat.NewDense(3, 2, nil),
	} {
		for _, norm := range []float64{1, 2} {
			wantCertificate(t, x, ones(3), false, errorOf(classify(norm, x, ones(3), false)))
		}
	}
}

// Columns are added one at a time, so the last inseparable problem and the
// first separable one are as near the threshold as data can be.
func TestEitherSideOfTheThreshold(t *testing.T) {
	const n = 150
	all, y := gaussian(seeded(3), n, n), randomLabels(3, n)
	for _, norm := range []float64{1, 2} {
		for p := n / 3; ; p++ {
			x := all.Slice(0, n, 0, p)
			c, err := classify(norm, x, y, false)
			if err == nil {
				wantOptimal(t, norm, x, y, c, 1e-9)
				wantNear(t, "p/n", float64(p)/n, 0.5, 0.15)
				break
			}
			wantCertificate(t, x, y, false, err)
		}
	}
}

func TestClassifiersOnMNIST(t *testing.T) {
	train, _ := loadMNIST(t)
	x, y := train.Pair(3, 8)
	for _, norm := range []float64{1, 2} {
		wantOptimal(t, norm, x, y, must(classify(norm, x, y, norm == 2)), 1e-9)
	}
}

func TestLabelsMustBeSigns(t *testing.T) {
	x, y := vector(1, 2), vector(1, 0)
	for _, err := range []error{
		errorOf(classify(1, x, y, false)), errorOf(classify(2, x, y, false)), errorOf(minnorm.NewBoost(x, y, nil)),
		errorOf(minnorm.NewKernelClassifier(ctx, minnorm.NTK{}, x, y, nil)),
	} {
		wantError(t, err, minnorm.ErrArgument, "±1", "row 1")
	}
	wantError(t, errorOf(minnorm.NewMinL1Classifier(ctx, x, ones(2), &minnorm.MarginOptions{Tol: -1})),
		minnorm.ErrArgument, "Tol")
}
