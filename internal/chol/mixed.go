package chol

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/refine"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// ErrNeedsDouble means that single precision cannot solve a system. It says
// nothing of the matrix's rank.
var ErrNeedsDouble = errors.New("chol: too ill-conditioned for single precision")

const (
	// Each step of iterative refinement must divide the residual by leastGain, or else a float64
	// factorisation is faster. The trial on the leading half must reach leastGainOnHalf, because the whole
	// matrix will converge more slowly.
	leastGain, leastGainOnHalf = 8, 40
	// singleFloor is the pivot below which float32 cannot distinguish it from rounding error.
	singleFloor = 0x1p-20
)

// Refined is a solution in double precision, from a factor in single.
type Refined struct {
	X, Product tile.Dense // the solutions as rows, and A times each
	Condition  float64    // as in Factor
}

// MixedBytes bounds what SolveMixed needs beside A.
func MixedBytes(ctx context.Context, n, rows int) float64 {
	return tile.LowerBytes(ctx, n)/2 + 5*8*float64(n)*float64(rows+2)
}

// SolveMixed solves (A + ridge·I)x = y for each row y, and leaves A as it was.
// Any error but the context's is ErrNeedsDouble.
func SolveMixed(ctx context.Context, a tile.Lower[float64], ridge float64, y tile.Dense) (Refined, error) {
	s, err := newScaling(a, ridge)
	if err != nil {
		return Refined{}, ErrNeedsDouble
	}
	l := tile.NewLower[float32](ctx, a.N)
	f := factorisation[float32]{
		rule:    above[float32](singleFloor),
		prepare: func(i, j int) { scaleTile(s, l, i, j) },
		tidy:    flushTiny,
	}
	// Try the leading half first. It costs an eighth of the whole, and reveals most failures.
	half := a.Tiles() / 2 * a.Edge
	err = f.run(par.Quiet(ctx), l.Leading(half))
	if err == nil {
		err = newRefinement(s, l.Leading(half), tile.Dense{}).try(ctx)
	}
	f.finished = half / a.Edge
	if err == nil {
		err = f.run(ctx, l)
	}
	if errors.Is(err, ErrSmallPivot) {
		err = ErrNeedsDouble
	}
	if err != nil {
		return Refined{}, err
	}
	return newRefinement(s, l, y).converge(ctx)
}

// flushTiny rounds entries below 2⁻⁵⁰ to zero. Their products would be subnormal, and some processors take a
// hundred times as long over those.
func flushTiny(m tile.Matrix[float32]) {
	const shift = 0x1p-26
	for first, axpy := 0, simd.For[float32]().Axpy; first < m.Cols; first += len(ones) {
		part := m.ColRange(first, len(ones))
		for i := range part.Rows {
			axpy(part.Row(i), ones[:part.Cols], shift)
			axpy(part.Row(i), ones[:part.Cols], -shift)
		}
	}
}

var ones = slices.Repeat([]float32{1}, 256)

// A refinement is iterative refinement, with residuals computed from the float64 matrix A. Its last
// right-hand side is a random probe that detects singularity: a singular matrix may factorise, and converge
// for a y in its range, but it cannot converge for a random y.
type refinement struct {
	*scaling
	l                   tile.Lower[float32]
	y, x, product, rest tile.Dense // rest is the residual, times the scaling S
	sizes               []float64  // the norm of each row of rest
	estimator           *estimator // nil unless the condition estimator needs another solve
	work                tile.Matrix[float32]
}

func newRefinement(s *scaling, l tile.Lower[float32], y tile.Dense) *refinement {
	r := &refinement{scaling: s, l: l, y: tile.New[float64](y.Rows+1, l.N).Copy(y), sizes: make([]float64, y.Rows+1)}
	floats.DivTo(r.y.Row(y.Rows), Probe(l.N), s.scale[:l.N])
	zeros := func() tile.Dense { return tile.New[float64](r.y.Rows, l.N) }
	r.x, r.product, r.rest = zeros(), zeros(), zeros()
	for i := range r.sizes {
		r.measure(i)
	}
	return r
}

// measure updates row i's residual, and returns the factor by which it fell.
func (r *refinement) measure(i int) float64 {
	rest, before := floats.SubTo(r.rest.Row(i), r.y.Row(i), r.product.Row(i)), r.sizes[i]
	simd.Axpy(rest, r.x.Row(i), -r.ridge)
	simd.Multiply(rest, rest, r.scale)
	r.sizes[i] = floats.Norm(rest, 2)
	return before / r.sizes[i]
}

// solve applies the factor's inverse to the rows of x. A solve is limited by the time to read the factor, so
// the condition estimator's vector is solved in the same pass at almost no cost.
func (r *refinement) solve(ctx context.Context, x tile.Dense) error {
	var rows [][]float64
	for i := range x.Rows {
		rows = append(rows, x.Row(i))
	}
	if r.estimator != nil {
		rows = append(rows, r.estimator.x)
	}
	work, units := r.work.Reshape(len(rows), r.l.N), make([]float64, len(rows))
	for i, row := range rows {
		units[i] = max(simd.Largest(row), 0x1p-1022)
		for j, v := range row {
			work.Row(i)[j] = float32(v / units[i])
		}
	}
	err := Solve(ctx, r.l, work)
	for i, row := range rows {
		for j, v := range work.Row(i) {
			row[j] = float64(v) * units[i]
		}
	}
	if r.estimator != nil && !r.estimator.step() {
		r.estimator = nil
	}
	return err
}

// step corrects every solution once. The residuals are stale until measured.
func (r *refinement) step(ctx context.Context) error {
	if err := r.solve(ctx, r.rest); err != nil {
		return err
	}
	tile.ScaleCols(r.rest, r.scale)
	r.x.Add(1, r.rest)
	return tile.Stored(r.a.Leading(r.l.N)).Apply(ctx, "", r.product.Zero(), r.x)
}

// try tests whether refinement converges fast enough. It uses the probe's second step, because the first may
// be unrepresentatively good.
func (r *refinement) try(ctx context.Context) error {
	var gain float64
	for range 2 {
		if err := r.step(ctx); err != nil {
			return err
		}
		gain = r.measure(0)
	}
	if r.sizes[0] != 0 && !(gain >= leastGainOnHalf) {
		return ErrNeedsDouble
	}
	return nil
}

// converge refines until each residual is about that of a solve in double precision.
func (r *refinement) converge(ctx context.Context) (_ Refined, err error) {
	const (
		probeTol  = 1e-8 // a singular matrix leaves about 1/√n of the probe as residual
		mostSteps = 20   // even at leastGain, enough for all the digits of a float64
	)
	probe, norm, inverse := r.y.Rows-1, r.norm(), newEstimator(r.l.N)
	inverse.step()
	r.estimator = inverse
	probeGoal, unscaled := probeTol*r.sizes[probe], make([]float64, r.l.N)
	steps, stable := 0, false
	// A backward stable solve has a residual of at most ε·‖A‖·‖x‖, and typically about √n times less.
	// correction takes one step, and returns the largest ratio of a residual to that typical size.
	correction := func() (worst float64) {
		err = r.step(ctx)
		r.measure(probe)
		worst, stable = r.sizes[probe]/probeGoal, r.sizes[probe] <= probeGoal
		for i := range probe {
			r.measure(i)
			bound := scalar.Epsilon * norm * floats.Norm(floats.DivTo(unscaled, r.x.Row(i), r.scale), 2)
			if stable = stable && r.sizes[i] <= bound; r.sizes[i] != 0 {
				worst = max(worst, r.sizes[i]/(4*bound/math.Sqrt(float64(r.l.N))))
			}
		}
		return worst
	}
	for worst := range refine.Steps(mostSteps, leastGain, correction) {
		steps++
		if par.Report(ctx, "refine", steps, 0); err != nil || worst <= 1 && stable {
			break
		}
	}
	if err == nil && !stable {
		err = ErrNeedsDouble
	}
	for r.estimator != nil && err == nil {
		err = r.solve(ctx, tile.Dense{})
	}
	x, product := r.x.RowRange(0, probe), r.product.RowRange(0, probe)
	return Refined{X: x, Product: product, Condition: norm * inverse.estimate}, cmp.Or(ctx.Err(), err)
}
