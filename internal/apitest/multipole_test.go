package apitest

import (
	"context"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
)

// survey returns noisy heights in the unit cube. If clustered, half of the rows are in a clump a tenth as wide.
func survey(seed uint64, n, d int, clustered bool) (x, y *mat.Dense) {
	rng := seeded(seed)
	x = generate(n, d, func(i, _ int) float64 {
		if clustered && i%2 == 0 {
			return 0.45 + rng.Float64()/10
		}
		return rng.Float64()
	})
	return x, generate(n, 1, func(i, _ int) float64 { return hill(x.RawRowView(i)) + 0.1*rng.NormFloat64() })
}

func hill(x []float64) float64 { return math.Sin(4 * floats.Sum(x)) }

// A twofold is a number with 32 digits, as the sum of two.
type twofold struct{ high, low float64 }

func (a twofold) plus(b twofold) twofold {
	sum := a.high + b.high
	part := sum - a.high
	return twofold{sum, (a.high - (sum - part)) + (b.high - part) + a.low + b.low}
}

func (a twofold) times(b twofold) twofold {
	high := float64(a.high * b.high)
	return twofold{high, math.FMA(a.high, b.high, -high) + a.high*b.low + a.low*b.high}
}

// cubicSum returns Σ aⱼ·‖z − xⱼ‖³ in extended precision.
func cubicSum(z []float64, x *mat.Dense, a []float64) float64 {
	var sum twofold
	for j, coef := range a {
		var square twofold
		for k, v := range x.RawRowView(j) {
			gap := twofold{high: z[k]}.plus(twofold{high: -v})
			square = square.plus(gap.times(gap))
		}
		if root := math.Sqrt(square.high); root > 0 {
			distance := twofold{root, (math.FMA(-root, root, square.high) + square.low) / (2 * root)}
			sum = sum.plus(distance.times(square).times(twofold{high: coef}))
		}
	}
	return sum.high + sum.low
}

// The first case ends at the floor that rounding sets, the second at the product's own error, and the third at Tol.
func TestAMultipoleResidualHoldsInExtendedPrecision(t *testing.T) {
	for _, c := range []struct {
		d          int
		ridge, tol float64
	}{{2, 1e-9, 1e-9}, {3, 1e-6, 1e-6}, {2, 1e-3, 1e-3}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			const n = 2500
			x, y := survey(1, n, c.d, true)
			o := &options{Ridge: c.ridge, Tol: c.tol, Solver: minnorm.MatrixFreeSolver}
			f := must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{Power: 3}, x, y, o))
			a, trend := flat(f.Coefficients()), flat(f.Trend())
			rest := generate(n, 1, func(i, _ int) float64 {
				z := x.RawRowView(i)
				return y.At(i, 0) - cubicSum(z, x, a) - c.ridge*a[i] - trend[0] - floats.Dot(trend[1:], z)
			})
			exact := mat.Norm(rest, 2) / stat.PopStdDev(flat(y), nil) / math.Sqrt(n)
			if ratio := f.Residual() / exact; !(0.7 < ratio && ratio < 5) || f.Passes() == 0 {
				t.Errorf("after %d passes Residual is %.3g, and in extended precision %.3g", f.Passes(), f.Residual(), exact)
			}
		})
	}
}

// A few rows are summed directly, and so are a reference for the same rows in a large batch.
func TestLargeBatchesAgreeWithSmallOnes(t *testing.T) {
	const n, few = 14_000, 200
	shear := matrix([]float64{1, 1}, []float64{0, 3})
	for _, c := range []struct {
		kernel minnorm.Kernel
		d      int
		ridge  float64
	}{
		{minnorm.SplineKernel{}, 2, 0},
		{must(minnorm.NewMetricKernel(minnorm.MaternKernel{Nu: 2.5, Gamma: 5}, shear)), 2, 0.01},
		{minnorm.SplineKernel{Power: 1}, 3, 0.1},
	} {
		t.Run(fmt.Sprintf("%T in %d columns", c.kernel, c.d), func(t *testing.T) {
			t.Parallel()
			x, y := survey(2, n, c.d, false)
			z, _ := survey(3, n, c.d, true)
			z.SetRow(1, x.RawRowView(1))
			z.Set(3, 0, 4)
			fitted := must(minnorm.NewKernelInterpolant(ctx, c.kernel, x, y, &options{Ridge: c.ridge}))
			f := new(minnorm.KernelInterpolant)
			must(0, f.UnmarshalBinary(must(fitted.MarshalBinary())))
			values, direct := must(f.Predict(ctx, z)), must(f.Predict(ctx, z.Slice(0, few, 0, c.d)))
			wantMatrix(t, "Predict", values.Slice(0, few, 0, 1), direct, 1e-6)
			if mat.Equal(values.Slice(0, few, 0, 1), direct) {
				t.Error("the large batch was summed directly")
			}
			wantMatrix(t, "the loaded model", values, must(fitted.Predict(ctx, z)), 0)
			wantMatrix(t, "Gradient", must(f.Gradient(ctx, z, 0)).Slice(0, few, 0, c.d),
				must(f.Gradient(ctx, z.Slice(0, few, 0, c.d), 0)), 1e-6)
		})
	}
}

func TestAwkwardSurveysTakeFewPasses(t *testing.T) {
	skipUnlessLong(t)
	const n, ridge = 6000, 0.01
	for name, c := range map[string]struct {
		move  func(i int, row []float64)
		ridge float64
	}{
		"lines":           {func(i int, row []float64) { row[0] = float64(i%5) / 5 }, ridge},
		"slanting lines":  {func(i int, row []float64) { row[0] = float64(i%5)/5 + 0.3*row[1] }, ridge},
		"map coordinates": {func(_ int, row []float64) { row[0], row[1] = 4e5+2e4*row[0], 5e6+2e4*row[1] }, ridge * 4e8},
		"an outlier":      {func(i int, row []float64) { row[0] += 1e3 * float64(i/(n-1)) }, ridge},
		"nine sites":      {func(i int, row []float64) { row[0], row[1] = float64(i%3), float64(i/3%3) }, ridge},
	} {
		x, y := survey(4, n, 2, true)
		for i := range n {
			c.move(i, x.RawRowView(i))
		}
		f := must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{}, x, y, &options{Ridge: c.ridge}))
		if f.Passes() == 0 || f.Passes() > 25 || f.Residual() > 1e-6 {
			t.Errorf("%s: %d passes leave a residual of %g", name, f.Passes(), f.Residual())
		}
		left := must(f.Predict(ctx, x.Slice(0, 100, 0, 2)))
		left.Add(left, scaled(c.ridge, f.Coefficients().Slice(0, 100, 0, 1)))
		wantMatrix(t, name+": (K + Ridge·I)a", left, y.Slice(0, 100, 0, 1), 1e-5)
	}
}

func TestTheMultipoleRouteOnFewRows(t *testing.T) {
	for n := 3; n < 70; n += 1 + n/2 {
		x, y := survey(5, n, 2, false)
		z, _ := survey(6, 5, 2, false)
		predict := func(s minnorm.Solver) *mat.Dense {
			f := must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{}, x, y, &options{Solver: s, Tol: 1e-10}))
			return must(f.Predict(ctx, z))
		}
		wantMatrix(t, fmt.Sprint(n, " rows"), predict(minnorm.MatrixFreeSolver), predict(minnorm.DirectSolver), 1e-8)
	}
}

// Where Cholesky's factor would not fit either, the error is about the fit and not about memory.
func TestAMultipoleRefusalNamesARidge(t *testing.T) {
	skipUnlessLong(t)
	x, y := survey(7, 6000, 2, true)
	small := minnorm.WithCompute(ctx, minnorm.Compute{MaxBytes: 64 << 20})
	_, err := minnorm.NewKernelInterpolant(small, minnorm.SplineKernel{Power: 3}, x, y, nil)
	wantError(t, err, minnorm.ErrNoConvergence, "Ridge", "the residual that was reached")

	x.SetRow(1, x.RawRowView(0))
	_, err = minnorm.NewKernelInterpolant(small, minnorm.SplineKernel{Power: 1}, x, y, nil)
	wantError(t, err, minnorm.ErrNotInterpolable, "LeastSquares")
}

func init() {
	longCalls["multipole"] = func(ctx context.Context) (mat.Matrix, error) {
		x, y := survey(8, 600, 2, false)
		o := &options{Ridge: 0.1, Solver: minnorm.MatrixFreeSolver}
		f, err := minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{}, x, y, o)
		if err != nil {
			return nil, err
		}
		return f.Coefficients(), nil
	}
}

func BenchmarkThinPlate(b *testing.B) {
	x, y := survey(1, 100_000, 2, false)
	for b.Loop() {
		must(must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{}, x, y, &options{Ridge: 0.01})).Predict(ctx, x))
	}
}
