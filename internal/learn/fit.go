package learn

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/metric"
	"github.com/minnorm/minnorm/internal/ridge"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

func (s search) noise(found setting) []float64 {
	least := s.leastNoise(found)
	return vec.Map(s.weights, func(weight float64) float64 { return least + found.ridge/weight })
}

// leastNoise returns a lower bound on the noise variance, which lets the fast multipole method fit a large
// table of smooth data. The error of that method's matrix-vector product grows with the number of rows, and
// must stay below the ridge. A rougher kernel needs no such bound, as its own eigenvalues exceed that error.
func (s search) leastNoise(found setting) float64 {
	const manyRows = 20_000
	if s.x.Rows <= manyRows || found.nu < 2.5 || s.x.Cols < 2 || s.x.Cols > 3 {
		return leastRidge
	}
	return [...]float64{2: 1e-11, 3: 1e-9}[s.x.Cols] * float64(s.x.Rows)
}

// system returns the kernel ridge regression of a setting, on the table's rows.
func (s search) system(
	ctx context.Context, found setting, solver ridge.Solver, needs ridge.Needs,
) (ridge.System, error) {
	k, o := found.kernel(), ridge.Options{Ridge: s.leastNoise(found) + found.ridge, Intercept: true, Solver: solver}
	// The standard deviation of the noise is √Ridge times that of the process, so this tolerance keeps the
	// residual to a hundredth of the noise.
	o.Tol = min(math.Sqrt(max(leastRidge+found.ridge, o.Ridge/100))/100, 1e-3)
	k.Maps = metric.Chain{s.mapping(found)}
	if slices.ContainsFunc(s.weights, func(weight float64) bool { return weight != 1 }) {
		o.RowWeights = input.CopyVector(vec.Map(s.noise(found), func(noise float64) float64 { return o.Ridge / noise }))
	}
	needs.Targets, needs.Other = s.y.Cols, s.held
	return ridge.NewSystem(ctx, k, input.Adopt(s.x), o, needs)
}

// fit fits a table that may be too large to factorise. It tries the solvers in turn, and uses the first that
// fits in memory and converges.
func (s search) fit(ctx context.Context, found setting) (f ridge.Fit, err error) {
	const fewColumns = 16 // up to this many, computing a kernel value is as quick as reading a stored one
	solvers := []ridge.Solver{ridge.Iterative, ridge.MatrixFree, ridge.Direct}
	if len(s.columns) <= fewColumns {
		solvers = []ridge.Solver{ridge.MatrixFree, ridge.Direct}
	}
	var first error
	for _, solver := range solvers {
		var system ridge.System
		if system, err = s.system(ctx, found, solver, ridge.Needs{}); err == nil {
			f, err = system.Fit(ctx, input.Adopt(s.y))
		}
		if !errors.Is(err, errs.ErrTooLarge) && !errors.Is(err, errs.ErrNoConvergence) {
			return f, err
		}
		first = cmp.Or(first, err)
	}
	return ridge.Fit{}, first
}

// fitAndLeaveOut fits by Cholesky factorisation, and also returns the exact leave-one-out predictions.
func (s search) fitAndLeaveOut(ctx context.Context, found setting) (ridge.Fit, tile.Dense, error) {
	system, err := s.system(ctx, found, ridge.Direct, ridge.Needs{Factor: true, LeaveOneOut: true})
	if err != nil {
		return ridge.Fit{}, tile.Dense{}, err
	}
	factor, err := system.Factorise(ctx)
	if err != nil {
		return ridge.Fit{}, tile.Dense{}, err
	}
	predictions, err := factor.LeaveOneOut(ctx, input.Adopt(s.y))
	if err != nil {
		return ridge.Fit{}, tile.Dense{}, err
	}
	fit, err := factor.Fit(ctx, input.Adopt(s.y))
	return fit, predictions, err
}

// holdOut predicts a random tenth of the rows, but at most mostScores, from a fit to all the others.
func (s search) holdOut(ctx context.Context, found setting) (leftOut, error) {
	order := shuffled(rand.New(rand.NewPCG(1, 3)), vec.Indices(s.x.Rows))
	count := min(tile.Count(len(order), 10), mostScores)
	rows, others := order[:count], order[count:]
	held := s.x.Gather(rows)
	s.x, s.y = s.x.Gather(others), s.y.Gather(others)
	s.weights = vec.Map(others, func(i int) float64 { return s.weights[i] })
	fit, err := s.fit(ctx, found)
	if err != nil {
		return leftOut{}, err
	}
	predictions, err := fit.Predict(ctx, input.Adopt(held))
	return leftOut{rows: rows, predictions: predictions}, err
}

// mostScores is the largest number of rows that are held out. The coverage of a 90% interval then has a
// standard error of half a percentage point.
const mostScores = 4000
