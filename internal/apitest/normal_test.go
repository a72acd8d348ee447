package apitest

import (
	"fmt"
	"math"
	"testing"

	"github.com/minnorm/minnorm"
)

// A GramFactor always takes QR on few features, and so is another algorithm.
func TestNormalEquationsAreAsAccurateAsQR(t *testing.T) {
	for seed := range uint64(48) {
		rng := seeded(seed)
		n, width := 30+rng.IntN(1500), 3+rng.IntN(25)
		x := generate(n, 3, func(i, j int) float64 { return []float64{1.7e9 + float64(i%50), float64(i % 2), 0}[j] })
		if seed%2 == 0 {
			x = gaussian(rng, n, 3)
		}
		limit := []minnorm.Kernel{minnorm.GaussianKernel{Gamma: 0.01}, minnorm.LaplaceKernel{Gamma: 0.3}}[seed/2%2]
		k := must(minnorm.NewRandomFeatures(limit, width, 3, rng))
		noise := math.Pow(10, -6*rng.Float64())
		y := generate(n, 2, func(i, j int) float64 { return 1e6*float64(j) + x.At(i, 1) + noise*rng.NormFloat64() })
		o := &options{Ridge: math.Pow(10, 1-12*rng.Float64()), Intercept: seed%3 > 0}
		if seed%4 == 3 {
			o.RowWeights = generate(n, 1, func(i, _ int) float64 { return float64(i % 5) }).ColView(0)
		}
		got := must(minnorm.NewKernelInterpolant(ctx, k, x, y, o))
		want := must(must(minnorm.NewGramFactor(ctx, k, x, o)).Interpolate(ctx, y))
		name := fmt.Sprintf("seed %d, ridge %.1g", seed, o.Ridge)
		for target := range 2 {
			wantMatrix(t, name, must(got.Predict(ctx, x)).ColView(target), must(want.Predict(ctx, x)).ColView(target), 1e-10)
			wantMatrix(t, name, got.Coefficients().ColView(target), want.Coefficients().ColView(target), 1e-6)
			wantNear(t, name, got.Norms()[target]/want.Norms()[target], 1, 1e-7)
		}
		wantNear(t, name, math.Log(got.Condition()/want.Condition()), 0, 0.7)
	}
}

func TestSkippingZerosChangesNoKernelValue(t *testing.T) {
	rng := seeded(1)
	x := generate(330, 300, func(int, int) float64 { return max(rng.NormFloat64()-1.5, 0) })
	want := generate(330, 330, func(i, j int) float64 { return minnorm.LinearKernel{}.Eval(x.RawRowView(i), x.RawRowView(j)) })
	wantMatrix(t, "sparse rows", must(minnorm.Gram(ctx, minnorm.LinearKernel{}, x)), want, 1e-15)
}
