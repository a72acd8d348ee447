package apitest

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

type pairFunc = func(x, z []float64) float64

func meanProduct(x, z []float64) float64 { return floats.Dot(x, z) / float64(len(x)) }

func cosine(x, z []float64) float64 {
	if floats.Equal(x, z) {
		return 1
	}
	return floats.Dot(x, z) / floats.Norm(x, 2) / floats.Norm(z, 2)
}

func talkNTK(t float64) float64 {
	return (3*t*(math.Pi-math.Acos(t)) + math.Sqrt(1-t*t)) / (4 * math.Pi)
}

// textbookNTK runs the recursion on covariances.
func textbookNTK(depth int, w, b float64) pairFunc {
	return func(x, z []float64) float64 {
		xx, zz, xz := w*meanProduct(x, x)+b, w*meanProduct(z, z)+b, w*meanProduct(x, z)+b
		tangent := xz
		for range depth {
			r, angle := math.Sqrt(xx*zz), 0.0
			if !floats.Equal(x, z) {
				angle = math.Acos(xz / r)
			}
			xx, zz, xz = w*xx/2+b, w*zz/2+b, w*r*(math.Sin(angle)+(math.Pi-angle)*math.Cos(angle))/(2*math.Pi)+b
			tangent = xz + w*tangent*(math.Pi-angle)/(2*math.Pi)
		}
		return tangent
	}
}

// embedding has a built-in kernel's methods, but an Eval of its own.
type embedding struct{ minnorm.GaussianKernel }

func (embedding) Eval(x, z []float64) float64 { return 1 + meanProduct(x, z) }

// definitions pairs each kernel with its formula, for five columns.
var definitions = []struct {
	kernel  minnorm.Kernel
	formula pairFunc
}{
	{minnorm.GaussianKernel{}, func(x, z []float64) float64 {
		return math.Exp(-math.Pow(floats.Distance(x, z, 2), 2) / 5)
	}},
	{&minnorm.GaussianKernel{Gamma: 0.7}, func(x, z []float64) float64 {
		return math.Exp(-0.7 * math.Pow(floats.Distance(x, z, 2), 2))
	}},
	{minnorm.LaplaceKernel{}, func(x, z []float64) float64 {
		return math.Exp(-floats.Distance(x, z, 2) / math.Sqrt(5))
	}},
	{minnorm.LaplaceKernel{Gamma: 2}, func(x, z []float64) float64 { return math.Exp(-2 * floats.Distance(x, z, 2)) }},
	{minnorm.MaternKernel{}, func(x, z []float64) float64 {
		s := math.Sqrt(3.0/5) * floats.Distance(x, z, 2)
		return (1 + s) * math.Exp(-s)
	}},
	{minnorm.MaternKernel{Nu: 3.5, Gamma: 2}, func(x, z []float64) float64 {
		s := 2 * math.Sqrt(7) * floats.Distance(x, z, 2)
		return (1 + s + 2*s*s/5 + s*s*s/15) * math.Exp(-s)
	}},
	{minnorm.LinearKernel{}, meanProduct},
	{minnorm.ExpKernel{}, func(x, z []float64) float64 { return math.Exp(meanProduct(x, z)) }},
	{minnorm.ExpKernel{Scale: 0.3}, func(x, z []float64) float64 { return math.Exp(0.3 * meanProduct(x, z)) }},
	{minnorm.PolynomialKernel{Coef: []float64{1, 3, 3, 1}}, func(x, z []float64) float64 {
		return math.Pow(1+meanProduct(x, z), 3)
	}},
	{minnorm.CosineKernel{Coef: []float64{4, 4, 1}}, func(x, z []float64) float64 {
		return math.Pow(2+cosine(x, z), 2)
	}},
	{minnorm.NTK{}, func(x, z []float64) float64 { return talkNTK(cosine(x, z)) }},
	{minnorm.NTK{Bias: true}, func(x, z []float64) float64 {
		return talkNTK(cosine(append([]float64{math.Sqrt(5)}, x...), append([]float64{math.Sqrt(5)}, z...)))
	}},
	{minnorm.ReLUKernel{}, func(x, z []float64) float64 {
		t := cosine(x, z)
		return floats.Norm(x, 2) * floats.Norm(z, 2) * (math.Sqrt(1-t*t) + (math.Pi-math.Acos(t))*t) / (5 * math.Pi)
	}},
	{minnorm.DeepNTK{}, textbookNTK(1, 2, 0)},
	{minnorm.DeepNTK{Depth: 4, WeightVariance: 1.5, BiasVariance: 0.3}, textbookNTK(4, 1.5, 0.3)},
	{minnorm.InnerProductKernel(math.Cosh), func(x, z []float64) float64 { return math.Cosh(meanProduct(x, z)) }},
	{minnorm.KernelFunc(floats.Dot), floats.Dot},
	{embedding{}, func(x, z []float64) float64 { return 1 + meanProduct(x, z) }},
}

func pairwise(k pairFunc, x, z *mat.Dense) *mat.Dense {
	return generate(x.RawMatrix().Rows, z.RawMatrix().Rows, func(i, j int) float64 {
		return k(x.RawRowView(i), z.RawRowView(j))
	})
}

func TestKernelsMatchTheirFormulas(t *testing.T) {
	rng := seeded(1)
	x, z := gaussian(rng, 47, 5), gaussian(rng, 23, 5)
	for _, d := range definitions {
		name := fmt.Sprintf("%T%+v", d.kernel, d.kernel)
		wantMatrix(t, name+" Gram", must(minnorm.Gram(smallTiles, d.kernel, x)), pairwise(d.formula, x, x), 1e-14)
		wantMatrix(t, name+" CrossGram",
			must(minnorm.CrossGram(smallTiles, d.kernel, z, x)), pairwise(d.formula, z, x), 1e-14)
		wantMatrix(t, name+" Eval", pairwise(d.kernel.Eval, z, x), pairwise(d.formula, z, x), 1e-14)
	}
}

func TestSeriesKernelsSumToTheirValues(t *testing.T) {
	for _, k := range []minnorm.SeriesKernel{
		minnorm.LinearKernel{}, minnorm.ExpKernel{}, minnorm.ExpKernel{Scale: 2},
		minnorm.PolynomialKernel{Coef: []float64{1, 0, 2}},
	} {
		sum := k.Coefficient(-1)
		for i := range 40 {
			sum += k.Coefficient(i) * math.Pow(0.6, float64(i))
		}
		wantNear(t, fmt.Sprintf("the series of %T", k), sum, k.Eval([]float64{1, 2}, []float64{0.2, 0.5}), 1e-15)
	}
}

func TestNTKOnParallelRows(t *testing.T) {
	x := matrix([]float64{0.1, 0.2, 0.3}, []float64{0.3, 0.6, 0.9}, []float64{-0.1, -0.2, -0.3},
		[]float64{1e-200, 2e-200, 3e-200}, []float64{1e200, 2e200, 3e200})
	g := must(minnorm.Gram(ctx, minnorm.NTK{}, x))
	for j, want := range []float64{0.75, 0.75, 0, 0.75, 0.75} {
		wantNear(t, "Gram", g.At(0, j), want, 1e-15)
		wantNear(t, "Eval", minnorm.NTK{}.Eval(x.RawRowView(0), x.RawRowView(j)), want, 1e-15)
	}
}

func TestNTKKeepsSmallAngles(t *testing.T) {
	for angle := 1e-12; angle < 3; angle *= 3 {
		got := minnorm.NTK{}.Eval([]float64{1, 0}, []float64{math.Cos(angle), math.Sin(angle)})
		wantNear(t, fmt.Sprint("the NTK at angle ", angle),
			got, (3*(math.Pi-angle)*math.Cos(angle)+math.Sin(angle))/(4*math.Pi), 2e-15)
	}
}

func TestZeroRowsMakeNoAngle(t *testing.T) {
	x := matrix([]float64{1, 2}, []float64{3, 1}, []float64{0, 0})
	for _, k := range []minnorm.Kernel{minnorm.NTK{}, minnorm.CosineKernel{Coef: []float64{1, 1}}} {
		wantError(t, errorOf(minnorm.Gram(ctx, k, x)), minnorm.ErrArgument, "row 2 of x")
		wantError(t, errorOf(minnorm.CrossGram(ctx, k, x.Slice(0, 2, 0, 2), x)), minnorm.ErrArgument, "row 2 of z")
		if v := k.Eval(x.RawRowView(0), x.RawRowView(2)); !math.IsNaN(v) {
			t.Errorf("%T.Eval on a zero row is %v", k, v)
		}
	}
	wantNear(t, "NTK with a bias", must(minnorm.Gram(ctx, minnorm.NTK{Bias: true}, x)).At(2, 2), 0.75, 1e-15)
	wantNear(t, "DeepNTK", must(minnorm.Gram(ctx, minnorm.DeepNTK{Depth: 3}, x)).At(0, 2), 0, 0)
}

func TestLaplaceKernelOnNearRows(t *testing.T) {
	x := matrix([]float64{50, 50, 50}, []float64{50, 50 + 1e-9, 50}, []float64{-50, -50, -50})
	g := must(minnorm.Gram(ctx, minnorm.LaplaceKernel{Gamma: 1}, x))
	wantNear(t, "the kernel", g.At(0, 1), math.Exp(x.At(0, 1)-x.At(1, 1)), 2e-16)
}

func TestGaussianKernelIgnoresAShift(t *testing.T) {
	rng := seeded(2)
	x := generate(50, 4, func(int, int) float64 { return float64(rng.IntN(7)) })
	far := generate(50, 4, func(i, j int) float64 { return x.At(i, j) + 1e8 })
	k := minnorm.GaussianKernel{}
	wantMatrix(t, "Gram", must(minnorm.Gram(smallTiles, k, far)), pairwise(k.Eval, x, x), 1e-14)
	wantMatrix(t, "CrossGram", must(minnorm.CrossGram(smallTiles, k, far, far)), pairwise(k.Eval, x, x), 1e-14)
}

func TestPrecomputedKernelFitsAsItsSource(t *testing.T) {
	rng, k := seeded(3), minnorm.LaplaceKernel{}
	x, y, z := gaussian(rng, 45, 3), gaussian(rng, 45, 2), gaussian(rng, 9, 3)
	want := must(must(minnorm.NewKernelInterpolant(ctx, k, x, y, nil)).Predict(ctx, z))
	f := must(minnorm.NewKernelInterpolant(
		smallTiles, minnorm.PrecomputedKernel{}, must(minnorm.Gram(ctx, k, x)), y, nil))
	wantMatrix(t, "the prediction", must(f.Predict(smallTiles, must(minnorm.CrossGram(ctx, k, z, x)))), want, 1e-12)

	wantError(t, errorOf(f.Predict(ctx, z)), minnorm.ErrShape, "45")
	wantError(t, errorOf(minnorm.Gram(ctx, minnorm.PrecomputedKernel{}, x)), minnorm.ErrShape, "square")
	wantError(t, errorOf(minnorm.Gram(ctx, minnorm.PrecomputedKernel{}, gaussian(rng, 3, 3))),
		minnorm.ErrNotPositiveSemidefinite, "symmetric")
}

func TestBadKernels(t *testing.T) {
	x := matrix([]float64{1, 2}, []float64{3, 1}, []float64{40, 40})
	for _, c := range []struct {
		kernel minnorm.Kernel
		want   error
		says   string
	}{
		{nil, minnorm.ErrArgument, "nil"},
		{minnorm.KernelFunc(nil), minnorm.ErrArgument, "nil"},
		{(*minnorm.NTK)(nil), minnorm.ErrArgument, "nil"},
		{minnorm.GaussianKernel{Gamma: -1}, minnorm.ErrArgument, "Gamma"},
		{minnorm.LaplaceKernel{Gamma: math.NaN()}, minnorm.ErrNotFinite, "Gamma"},
		{minnorm.ExpKernel{Scale: math.Inf(1)}, minnorm.ErrNotFinite, "Scale"},
		{minnorm.ExpKernel{}, minnorm.ErrNotFinite, "row 2"},
		{minnorm.PolynomialKernel{}, minnorm.ErrArgument, "Coef"},
		{minnorm.CosineKernel{Coef: []float64{1, math.NaN()}}, minnorm.ErrNotFinite, "Coef[1]"},
		{minnorm.DeepNTK{Depth: -1}, minnorm.ErrArgument, "Depth"},
		{minnorm.DeepNTK{BiasVariance: -1}, minnorm.ErrArgument, "BiasVariance"},
		{minnorm.KernelFunc(func(x, z []float64) float64 { return math.NaN() }), minnorm.ErrNotFinite, "row 0"},
		{minnorm.KernelFunc(func(x, z []float64) float64 {
			return x[0]
		}), minnorm.ErrNotPositiveSemidefinite, "symmetric"},
		{minnorm.KernelFunc(func(x, z []float64) float64 {
			return floats.Distance(x, z, 2)
		}), minnorm.ErrNotPositiveSemidefinite, "valid kernel"},
	} {
		wantError(t, errorOf(minnorm.NewKernelInterpolant(ctx, c.kernel, x, vector(1, 2, 3), nil)), c.want, c.says)
	}
}

func TestEvalAllocatesNothing(t *testing.T) {
	network, coef := must(minnorm.NewFiniteNTK(8, 3, seeded(1))), []float64{1, 2, 3}
	var sum float64
	// The rows are made inside, so that it counts if they escape to the heap.
	onTheStack := func() {
		x, z := []float64{1, 2, 3}, []float64{1e200, 0, 1}
		sum += minnorm.GaussianKernel{}.Eval(x, z) + minnorm.LaplaceKernel{}.Eval(x, z) +
			minnorm.LinearKernel{}.Eval(x, z) + minnorm.ExpKernel{}.Eval(x, z) +
			minnorm.PolynomialKernel{Coef: coef}.Eval(x, z) + minnorm.CosineKernel{Coef: coef}.Eval(x, z) +
			minnorm.NTK{}.Eval(x, z) + minnorm.NTK{Bias: true}.Eval(x, z) + minnorm.DeepNTK{Depth: 3}.Eval(x, z) +
			network.Eval(x, z) + minnorm.InnerProductKernel(math.Cosh).Eval(x, z)
	}
	biased, cosine := minnorm.NTK{Bias: true}.Series(), minnorm.CosineKernel{Coef: coef}.Series()
	series := func() { sum += biased.Eval(coef, coef) + cosine.Eval(coef, coef) }
	if allocations := testing.AllocsPerRun(10, onTheStack) + testing.AllocsPerRun(10, series); allocations > 0 {
		t.Errorf("Eval made %v allocations", allocations)
	}
}

// Eval and Gram are separate code for these kernels.
func TestAngularEvalAgreesWithGramOnRawRows(t *testing.T) {
	x := matrix(
		[]float64{1, 2, 3}, []float64{1, 2, 3 + 1e-9}, []float64{-2, -4, -6}, []float64{1.7e9, 1, 0},
		[]float64{1.7e9 + 60, 0, 1}, []float64{1e-150, 0, 2e-150}, []float64{3e150, 1e150, 0},
	)
	for _, k := range []minnorm.Kernel{
		minnorm.NTK{}, minnorm.NTK{Bias: true}, minnorm.NTK{Bias: true}.Series(), minnorm.DeepNTK{Depth: 5},
		minnorm.DeepNTK{Depth: 2, BiasVariance: 0.5}, minnorm.CosineKernel{Coef: []float64{1, 2, 3}},
		must(minnorm.NewFiniteNTK(50, 3, seeded(1))),
	} {
		g := must(minnorm.Gram(ctx, k, x))
		relative := func(i, j int) float64 {
			return (k.Eval(x.RawRowView(i), x.RawRowView(j)) - g.At(i, j)) / math.Sqrt(g.At(i, i)) /
				math.Sqrt(g.At(j, j))
		}
		wantNear(t, fmt.Sprintf("the difference for %T", k), mat.Norm(generate(7, 7, relative), math.Inf(1)), 0, 1e-14)
		for _, z := range [][]float64{{1, 2}, {1, math.NaN(), 3}, {math.Inf(1), 0, 0}} {
			if v := k.Eval(x.RawRowView(0), z); !math.IsNaN(v) {
				t.Errorf("%T on %v is %v", k, z, v)
			}
		}
	}
}
