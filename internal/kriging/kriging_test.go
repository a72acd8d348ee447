package kriging

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

var kernels = map[string]Kernel{
	"linear": {gram.Spline{Power: 1}, 0}, "thin plate": {gram.Spline{Power: 2}, 1},
	"Matérn": {gram.Distance{Gamma: 8, Root: true, Factor: []float64{1, 1}}, -1},
}

// spectrum returns the least and the greatest eigenvalue of the approximate inverse times the matrix,
// beside the zeros of the trend.
func spectrum(t *testing.T, k Kernel, points tile.Dense, noise []float64) (least, most float64, bins int) {
	m, err := New(t.Context(), k, points, noise)
	if err != nil {
		t.Fatal(err)
	}
	n := points.Rows
	product := mat.NewDense(n, n, nil)
	for i := range n {
		row := vec.Generate(n, func(j int) float64 { return gram.SquaredDistance(points.Row(i), points.Row(j)) })
		k.Values(row, make([]float64, n))
		row[i] += noise[i]
		m.Apply(product.RawRowView(i), row)
	}
	var eigen mat.Eigen
	eigen.Factorize(product, mat.EigenNone)
	values := vec.Map(eigen.Values(nil), func(v complex128) float64 { return real(v) })
	floats.Argsort(values, make([]int, n))
	free := m.Annihilated().Rows
	if free > 0 && math.Abs(values[0])+math.Abs(values[free-1]) > 1e-6 {
		t.Errorf("the trend has eigenvalues %v", values[:free])
	}
	return values[free], values[n-1], m.centres.Rows
}

// With all earlier points as neighbours, the approximation is exact.
func TestFewPointsGiveTheInverse(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for name, k := range kernels {
		for d := 2; d <= 3; d++ {
			points := tile.Dense{Rows: 25, Cols: d, Stride: d, Data: vec.Generate(25*d, func(int) float64 { return rng.Float64() })}
			noise := vec.Generate(25, func(int) float64 { return float64(d-2) * math.Pow(10, -6*rng.Float64()) })
			if least, most, _ := spectrum(t, k, points, noise); most-least > 1e-8 || math.Abs(most-1) > 1e-8 {
				t.Errorf("%s in %d dimensions has eigenvalues from %v to %v", name, d, least, most)
			}
		}
	}
}

func TestStraightLinesAndSharedBinsStayWellConditioned(t *testing.T) {
	const n = 520 // just enough for two to share a bin
	rng, points := rand.New(rand.NewPCG(2, 2)), tile.New[float64](n, 2)
	for i := range n {
		copy(points.Row(i), []float64{float64(i % 2), rng.Float64()})
	}
	for _, c := range []struct {
		kernel string
		noise  float64
	}{{"thin plate", 0}, {"thin plate", 0.01}, {"Matérn", 0.01}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			least, most, bins := spectrum(t, kernels[c.kernel], points, vec.Filled(n, c.noise))
			if !(most < 10*least) || (bins < n) != (c.noise > 0) {
				t.Errorf("%d bins give eigenvalues from %v to %v", bins, least, most)
			}
		})
	}
}
