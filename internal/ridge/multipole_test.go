package ridge

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/metric"
	"github.com/minnorm/minnorm/internal/tile"
)

// At this size no plan would choose the multipole route for a definite kernel, so the test imposes it.
func TestTheMultipoleRouteAgreesWithCholesky(t *testing.T) {
	const n = 1200
	mapped := func(k kern.Kernel, rows int, entries ...float64) kern.Kernel {
		cols := len(entries) / rows
		k.Maps = metric.Chain{metric.Linear(tile.Dense{Rows: rows, Cols: cols, Stride: cols, Data: entries})}
		return k
	}
	plate, matern := kern.Spline.With(2), kern.Matern.With(2.5, 5)
	for name, c := range map[string]struct {
		kernel         kern.Kernel
		cols           int
		options        Options
		weighted, tied bool
	}{
		"Laplace": {kernel: kern.Laplace.With(5), cols: 3},
		"least squares on ties": {kernel: kern.Spline.With(1), cols: 2, options: Options{LeastSquares: true},
			tied: true, weighted: true},
		"Matérn with an intercept": {kernel: matern, cols: 2, options: Options{Ridge: 0.01, Intercept: true},
			tied: true},
		"a quadratic trend": {kernel: plate, cols: 2, options: Options{Ridge: 0.01, Intercept: true, Degree: 2},
			weighted: true},
		"cubic": {kernel: kern.Spline.With(3), cols: 3, options: Options{Ridge: 1e-3},
			weighted: true, tied: true},
		"a metric that drops": {kernel: mapped(plate, 2, 1, 0, 1, 0, 0, 3, 0, 1), cols: 4,
			options: Options{Ridge: 0.1}},
		"a singular metric": {kernel: mapped(plate, 2, 1, 2, 2, 4), cols: 2, options: Options{Ridge: 0.1}},
		"a metric under the Matérn": {kernel: mapped(matern, 2, 9, 1, 0, 0.1), cols: 2,
			options: Options{Ridge: 0.1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rng, x, y := rand.New(rand.NewPCG(1, 1)), mat.NewDense(n, c.cols, nil), mat.NewDense(n, 3, nil)
			x.Apply(func(i, j int, _ float64) float64 {
				if c.tied && i >= n/2 && i%3 == 0 {
					return x.At(i%40, j)
				}
				return rng.Float64()
			}, x)
			y.Apply(func(i, j int, _ float64) float64 { // the last target is zero
				return float64(2-j) * (math.Sin(5*x.At(i, j%2)) + 0.1*rng.NormFloat64())
			}, y)
			if c.options.Tol = 1e-8; c.weighted {
				weights := mat.NewVecDense(n, nil)
				for i := range n {
					weights.SetVec(i, float64(min(i%9, 1))*math.Pow(10, 4*rng.Float64()-2))
				}
				c.options.RowWeights = weights
			}
			fitBy := func(r route) (Fit, *mat.Dense) {
				s, err := NewSystem(t.Context(), c.kernel, x, c.options, Needs{Targets: 3})
				if err != nil {
					t.Fatal(err)
				}
				s.routes = []plannedRoute{{route: r}}
				f, err := s.Fit(t.Context(), y)
				if err != nil {
					t.Fatal(err)
				}
				values, err := f.Predict(t.Context(), x)
				if err != nil {
					t.Fatal(err)
				}
				return f, mat.NewDense(n, 3, values.Data)
			}
			got, values := fitBy(nearLinear{})
			want, exact := fitBy(cholesky{})
			if !mat.EqualApprox(values, exact, 1e-6) || math.Abs(got.Norms[0]/want.Norms[0]-1) > 1e-5 {
				t.Errorf("the fits differ; their norms are %v and %v", got.Norms, want.Norms)
			}
			if got.Rank != want.Rank || got.Passes > 60 || got.Residual > want.Residual+1e-8 {
				t.Errorf("rank %d of %d, %d passes and a residual of %g", got.Rank, want.Rank, got.Passes, got.Residual)
			}
		})
	}
}
