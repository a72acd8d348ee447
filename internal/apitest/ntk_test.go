package apitest

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func TestTangentSeriesSumToTheirKernels(t *testing.T) {
	x, z := []float64{3, 4}, []float64{-40, 30}
	for _, c := range []float64{-0.9, 0.3, 0.96} {
		row := floats.AddScaledTo(make([]float64, 2), floats.ScaleTo(make([]float64, 2), 10*c, x), math.Sqrt(1-c*c), z)
		for want, k := range map[float64]minnorm.SeriesKernel{
			talkNTK(c):           minnorm.NTK{}.Series(),
			talkNTK((1 + c) / 2): minnorm.NTK{Bias: true}.Series(),
			1 + 2*c:              minnorm.CosineKernel{Coef: []float64{1, 2}}.Series(),
		} {
			sum := k.Coefficient(-1)
			for i := range 900 {
				sum += k.Coefficient(i) * math.Pow(c, float64(i))
			}
			wantMatrix(t, "the series, and Eval", vector(sum, k.Eval(x, row)), vector(want, want), 1e-13)
		}
	}
}

// The kernel is rebuilt here from numerical gradients of the network, whose
// weights are the source's first draws.
func TestFiniteNTKIsAProductOfGradients(t *testing.T) {
	const width, d, n = 300, 3, 25
	k, weights := must(minnorm.NewFiniteNTK(width, d, seeded(1))), gaussian(seeded(1), 1, width*(d+1)).RawRowView(0)
	floats.Scale(math.Sqrt(0.5), weights[:width*d])
	x := gaussian(seeded(2), n, d)
	gradients := generate(n, len(weights), func(i, at int) float64 {
		const h = 1e-7
		j, row := at-width*d, x.RawRowView(i)
		if j < 0 {
			j = at / d
		}
		neuron := func(shift float64) float64 {
			defer func(w float64) { weights[at] = w }(weights[at])
			weights[at] += shift
			return weights[width*d+j] * max(floats.Dot(weights[j*d:][:d], row)/floats.Norm(row, 2), 0) /
				math.Sqrt(width)
		}
		return (neuron(h) - neuron(-h)) / (2 * h)
	})
	want := product(gradients, gradients.T())
	for _, got := range []mat.Matrix{
		must(minnorm.Gram(smallTiles, k, x)), must(minnorm.CrossGram(smallTiles, k, x, x)), pairwise(k.Eval, x, x),
	} {
		wantMatrix(t, "the kernel", got, want, 1e-8)
	}
	wantError(t, errorOf(minnorm.Gram(ctx, k, x.T())), minnorm.ErrShape, "made for 3")
	wantError(t, errorOf(minnorm.Gram(ctx, k, mat.NewDense(1, d, nil))), minnorm.ErrArgument, "row 0")
	wantError(t, errorOf(minnorm.NewFiniteNTK(0, d, seeded(1))), minnorm.ErrArgument, "width")
}
