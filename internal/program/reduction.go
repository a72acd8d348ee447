package program

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A reduction is a weighted regression as one without weights. Each row is multiplied by the root of its
// weight, and each column divided by its own. The free columns and the intercept then go, since whatever the
// other weights are, they fit the rest by least squares: only the contrasts that are orthogonal to them remain.
type reduction struct {
	Problem // the reduced one
	given   Problem

	rows          []int // the heaviest first, which keeps the reflections accurate in the light ones
	roots         []float64
	charged, free []int      // columns
	factor        *qr.Factor // of the free columns, and then the intercept's; nil if there are none
}

// reduce takes finite row weights in place of the problem's own. Its column weights must be set.
func (p Problem) reduce(ctx context.Context, rowWeights []float64) (r reduction, err error) {
	r = reduction{Problem: p, given: p, rows: vec.Ranked(rowWeights, 0)}
	r.roots = vec.Map(r.rows, func(i int) float64 { return math.Sqrt(rowWeights[i]) })
	r.free = vec.Where(p.ColumnWeights, func(c float64) bool { return c == 0 })
	r.charged = vec.Where(p.ColumnWeights, func(c float64) bool { return c > 0 && !vec.IsInfinite(c) })
	n := len(r.rows)
	r.Held += 3*par.MatrixBytes(n, p.X.Cols+2) + qr.Bytes(ctx, n, len(r.free)+1)
	if err := r.claim(ctx, 0); err != nil {
		return r, err
	}
	if free := r.weighted(p.X, r.free); free.Rows > 0 || p.Intercept {
		if p.Intercept {
			free = tile.Dense{Rows: free.Rows + 1, Cols: n, Stride: n, Data: append(free.Data, r.roots...)}
		}
		if r.factor, err = qr.New(ctx, qr.Problem{X: free.Transposed(), Rounded: true}); err != nil {
			return r, err
		}
	}
	columns, err := r.contrasts(ctx, r.weighted(p.X, r.charged))
	y, yErr := r.contrasts(ctx, r.weighted(tile.Column(p.Y), []int{0}))
	// A program has a row and a column, if only of zeros.
	r.X, r.Y = tile.New[float64](max(y.Cols, 1), max(columns.Rows, 1)), make([]float64, max(y.Cols, 1))
	for at, j := range r.charged {
		floats.Scale(1/p.ColumnWeights[j], columns.Row(at))
	}
	r.X.View(0, 0, columns.Cols, columns.Rows).CopyTransposed(columns)
	copy(r.Y, y.Row(0))
	r.YError = min(8*scalar.Epsilon, p.Tol) * floats.Norm(vec.Product(vec.Pick(p.Y, r.rows), r.roots), 2)
	r.Intercept, r.RowWeights, r.ColumnWeights = false, nil, nil
	return r, cmp.Or(err, yErr, input.FiniteResult("x under its weights", r.X),
		input.FiniteResult("y under its weights", tile.Vector(r.Y)))
}

// weighted returns some columns as rows, on the rows that have a weight. Beside an intercept the first
// of those comes off the others, which is exact for an offset.
func (r reduction) weighted(x tile.Dense, columns []int) tile.Dense {
	v := x.Gather(r.rows).GatherCols(columns).Transposed()
	for j := range v.Rows {
		if r.given.Intercept {
			floats.AddConst(-v.Row(j)[0], v.Row(j))
		}
		floats.Mul(v.Row(j), r.roots)
	}
	return v
}

// contrasts clears what rounding leaves of a row that the free columns span. That would be fitted.
func (r reduction) contrasts(ctx context.Context, v tile.Dense) (tile.Dense, error) {
	if r.factor == nil {
		return v, nil
	}
	// Heavy rows that the free columns fit leave no more rounding than the heaviest of the others.
	limit := r.roots[min(r.factor.Rank(), len(r.roots)-1)]
	shares := vec.Map(r.roots, func(root float64) float64 { return min(limit/root, 1) })
	sizes := vec.Generate(v.Rows, func(j int) float64 { return floats.Norm(vec.Product(v.Row(j), shares), 2) })
	v, err := r.factor.Contrasts(ctx, v)
	for j, size := range sizes {
		if floats.Norm(v.Row(j), 2) <= 32*scalar.Epsilon*size {
			clear(v.Row(j))
		}
	}
	return v, err
}

// restore returns an answer to the reduced problem as one to the weighted problem, which is still to be judged.
func (r reduction) restore(
	ctx context.Context, s Solution, penalty float64,
) (a answer, e evidence.Equivalent, err error) {
	p, dual := r.given, s.Dual
	a = answer{weights: make([]float64, p.X.Cols), dual: make([]float64, p.X.Rows), interior: s.Interior, pivots: s.Pivots}
	for at, j := range r.charged {
		a.weights[j] = s.Weights[at] / p.ColumnWeights[j]
	}
	if r.factor != nil {
		dual, err = r.factor.FromContrasts(ctx, dual)
		err = cmp.Or(err, r.fitFree(ctx, &a))
	}
	for at, i := range r.rows {
		a.dual[i] = dual[at] * r.roots[at]
	}
	if e = (evidence.Equivalent{Objective: s.Norm, Gap: s.Gap}); penalty > 0 {
		miss := s.Residual * floats.Norm(r.Y, 2)
		e.Objective = math.Pow(s.Norm, p.Q)/p.Q + miss/penalty*miss/2
	}
	a.dual = p.balancedDual(a.dual)
	return a, e, err
}

// fitFree sets the free weights and the intercept, by iterative refinement on the caller's data.
func (r reduction) fitFree(ctx context.Context, a *answer) error {
	p := r.given
	misses := func() []float64 {
		return vec.Product(vec.Pick(p.MeasurePrimal(ctx, a.weights, a.intercept).Misses, r.rows), r.roots)
	}
	// The intercept takes up a column's offset, and the rounding of that column's weight.
	centre := func() {
		for pass := 0; pass < 2 && p.Intercept; pass++ {
			a.intercept += simd.Dot(misses(), r.roots) / simd.Dot(r.roots, r.roots)
		}
	}
	centre()
	for pass := 0; pass < 2 && r.free != nil; pass++ {
		fit, err := r.factor.Refined(ctx, misses())
		if err != nil {
			return err
		}
		floats.Add(fit.Coef[:len(r.free)], vec.Pick(a.weights, r.free))
		for at, j := range r.free {
			a.weights[j] = fit.Coef[at]
		}
		centre()
	}
	return nil
}
