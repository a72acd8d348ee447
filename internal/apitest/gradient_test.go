package apitest

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// centralDifferences returns those of a function of rows, with a step for each column.
func centralDifferences(predict func(x mat.Matrix) *mat.Dense, z *mat.Dense, target int, steps ...float64) *mat.Dense {
	n, d := z.Dims()
	differences := mat.NewDense(n, d, nil)
	for j := range d {
		moved := func(by float64) *mat.Dense {
			x := mat.DenseCopyOf(z)
			x.SetCol(j, flat(generate(n, 1, func(i, _ int) float64 { return z.At(i, j) + by })))
			return x
		}
		above, below := moved(steps[j%len(steps)]), moved(-steps[j%len(steps)])
		high, low := predict(above), predict(below)
		for i := range n {
			differences.Set(i, j, (high.At(i, target)-low.At(i, target))/(above.At(i, j)-below.At(i, j)))
		}
	}
	return differences
}

func predictor(f *minnorm.KernelInterpolant) func(mat.Matrix) *mat.Dense {
	return func(x mat.Matrix) *mat.Dense { return must(f.Predict(ctx, x)) }
}

func isOwnKernel(k minnorm.Kernel) bool {
	switch k.(type) {
	case minnorm.KernelFunc, minnorm.InnerProductKernel, embedding:
		return true
	}
	return false
}

// builtInKernels returns every kind of kernel that takes rows of five columns.
func builtInKernels() []minnorm.Kernel {
	kernels := []minnorm.Kernel{
		minnorm.NTK{Bias: true}.Series(), minnorm.MaternKernel{Nu: 2.5}, minnorm.DeepNTK{Depth: 3},
		minnorm.PolynomialKernel{Coef: []float64{2}}, must(minnorm.NewFiniteNTK(300, 5, seeded(1))),
		must(minnorm.NewFiniteNTK(2, 5, seeded(1))),
	}
	for _, limit := range []minnorm.Kernel{minnorm.ReLUKernel{}, minnorm.GaussianKernel{}} {
		kernels = append(kernels, must(minnorm.NewRandomFeatures(limit, 10, 5, seeded(2))),
			must(minnorm.NewRandomFeatures(limit, 200, 5, seeded(2))))
	}
	for power := 1; power <= 5; power++ {
		kernels = append(kernels, minnorm.SplineKernel{Power: power})
	}
	for _, d := range definitions {
		if !isOwnKernel(d.kernel) {
			kernels = append(kernels, d.kernel)
		}
	}
	return kernels
}

// The first new rows are training rows, where some kernels have a kink.
func TestGradientsMatchCentralDifferences(t *testing.T) {
	rng := seeded(1)
	x, y, z := gaussian(rng, 70, 5), gaussian(rng, 70, 2), gaussian(rng, 9, 5)
	z.Slice(0, 3, 0, 5).(*mat.Dense).Copy(x)
	for _, base := range builtInKernels() {
		for pass, k := range []minnorm.Kernel{base, must(minnorm.NewMetricKernel(base, scaled(0.5, gaussian(rng, 5, 5))))} {
			for _, o := range []*options{{Ridge: 0.1}, {Ridge: 0.1, Degree: 2}} {
				f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, o))
				want := centralDifferences(predictor(f), z, 1, 1e-6)
				wantMatrix(t, fmt.Sprintf("%T %d, degree %d", base, pass, o.Degree), must(f.Gradient(ctx, z, 1)), want, 2e-5)
			}
		}
	}
}

// Least squares on few features is solved by QR, and predicts by weights on them.
func TestGradientOnFeatures(t *testing.T) {
	x := generate(40, 2, func(i, j int) float64 { return []float64{2000 + float64(i), 3e5 + 1e4*math.Sin(float64(i))}[j] })
	y := generate(40, 1, func(i, _ int) float64 { return (x.At(i, 0) - 2000) * x.At(i, 1) })
	want := generate(40, 2, func(i, j int) float64 { return []float64{x.At(i, 1), x.At(i, 0) - 2000}[j] })
	k := minnorm.PolynomialKernel{Coef: []float64{1, 2, 1}}
	got := must(must(minnorm.NewKernelInterpolant(ctx, k, x, y, nil)).Gradient(ctx, x, 0))
	for j := range 2 {
		wantMatrix(t, "the slope of a product", got.ColView(j), want.ColView(j), 1e-6)
	}

	x, y = gaussian(seeded(3), 40, 3), gaussian(seeded(4), 40, 1)
	f := must(minnorm.NewKernelInterpolant(ctx, minnorm.CosineKernel(k), x, y, &options{Ridge: 1e-12}))
	wantMatrix(t, "a cosine kernel's", must(f.Gradient(ctx, x, 0)), centralDifferences(predictor(f), x, 0, 1e-6), 1e-6)
}

// The sites are on a map, in metres.
func TestGradientFarFromTheOrigin(t *testing.T) {
	rng := seeded(5)
	x := generate(300, 2, func(_, j int) float64 { return 5e6*float64(j+1) + 1000*rng.Float64() })
	y := generate(300, 1, func(i, _ int) float64 { return math.Sin((x.At(i, 0)-5e6)/200) + 0.01*(x.At(i, 1)-1e7) })
	for _, k := range []minnorm.Kernel{minnorm.SplineKernel{}, minnorm.MaternKernel{Gamma: 0.005}} {
		f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, &options{Ridge: 1e-3}))
		wantMatrix(t, fmt.Sprintf("%T", k), must(f.Gradient(ctx, x, 0)), centralDifferences(predictor(f), x, 0, 1e-3), 1e-5)
	}
}

// The training rows are summed in slabs of 3,840.
func TestGradientOnManyRows(t *testing.T) {
	rng := seeded(6)
	x, y, z := gaussian(rng, 4000, 2), gaussian(rng, 4000, 1), gaussian(rng, 5, 2)
	for _, k := range []minnorm.Kernel{minnorm.MaternKernel{}, minnorm.ExpKernel{Scale: 0.2}} {
		f := must(minnorm.NewKernelInterpolant(ctx, k, x, y, &options{Ridge: 1}))
		wantMatrix(t, fmt.Sprintf("%T", k), must(f.Gradient(ctx, z, 0)), centralDifferences(predictor(f), z, 0, 1e-4), 1e-5)
	}
}

func TestGradientRefusals(t *testing.T) {
	x, y := gaussian(seeded(1), 6, 5), gaussian(seeded(2), 6, 2)
	for _, d := range definitions {
		f := must(minnorm.NewKernelInterpolant(ctx, d.kernel, x, y, &options{Ridge: 1}))
		if isOwnKernel(d.kernel) {
			wantError(t, errorOf(f.Gradient(ctx, x, 0)), minnorm.ErrArgument, "built-in")
		}
		wantError(t, errorOf(f.Gradient(ctx, x, 2)), minnorm.ErrArgument, "target is 2")
		wantError(t, errorOf(f.Gradient(ctx, x, -1)), minnorm.ErrArgument, "target is -1")
		wantError(t, errorOf(f.Gradient(ctx, y, 0)), minnorm.ErrShape)
	}
	gram := product(x, x.T())
	f := must(minnorm.NewKernelInterpolant(ctx, minnorm.PrecomputedKernel{}, gram, y, &options{Ridge: 1}))
	wantError(t, errorOf(f.Gradient(ctx, gram, 0)), minnorm.ErrArgument, "precomputed")
	wantError(t, errorOf(new(minnorm.KernelInterpolant).Gradient(ctx, x, 0)), minnorm.ErrArgument)
}
