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

// A reduction rewrites a weighted regression as an unweighted one. Each row is multiplied by the square root
// of its weight, and each column is divided by its weight.
//
// The free columns, whose weight is zero, and the intercept are then eliminated. Whatever the other
// coefficients are, these fit the residual by least squares, so only the part of the data that is orthogonal
// to them matters. The coordinates of that part are called contrasts.
type reduction struct {
	Problem // the reduced one
	given   Problem

	rows          []int // the heaviest first, which keeps Householder reflections accurate in the light rows
	roots         []float64
	charged, free []int      // the columns of finite positive weight, and those of zero weight
	factor        *qr.Factor // of the free columns, and then the intercept's; nil if there are none
}

// reduce builds the reduction, with the given finite row weights in place of the problem's own.
// p.ColumnWeights must not be nil.
func (p Problem) reduce(ctx context.Context, rowWeights []float64) (r reduction, err error) {
	r = reduction{Problem: p, given: p, rows: vec.Ranked(rowWeights, 0)}
	r.roots = vec.Map(r.rows, func(i int) float64 { return math.Sqrt(rowWeights[i]) })
	r.free = vec.Where(p.ColumnWeights, func(c float64) bool { return c == 0 })
	r.charged = vec.Where(p.ColumnWeights, func(c float64) bool { return c > 0 && !vec.IsInfinite(c) })
	n := len(r.rows)
	r.Held += par.MatrixBytes(n, p.X.Cols+4) + qr.Bytes(ctx, n, len(r.free)+1)
	if err := r.claim(ctx, 0); err != nil {
		return r, err
	}
	if r.free != nil || p.Intercept {
		free := r.weighted(p.X, r.free)
		if p.Intercept {
			free = tile.New[float64](n, free.Cols+1).Copy(free)
			free.ColRange(len(r.free), 1).Copy(tile.Column(r.roots))
		}
		if r.factor, err = qr.New(ctx, qr.Problem{X: free, Rounded: true}); err != nil {
			return r, err
		}
	}
	y, yErr := r.contrasts(ctx, r.weighted(tile.Column(p.Y), []int{0}))
	r.X, err = r.contrasts(ctx, r.weighted(p.X, r.charged))
	tile.ScaleCols(r.X, vec.Map(r.charged, func(j int) float64 { return 1 / p.ColumnWeights[j] }))
	if r.Y = y.Data[:y.Rows]; y.Rows == 0 { // a program has a row and a column, if only of zeros
		r.Y = []float64{0}
	}
	if y.Rows == 0 || r.charged == nil {
		r.X = tile.New[float64](len(r.Y), max(len(r.charged), 1))
	}
	r.YError = min(8*scalar.Epsilon, p.Tol) * floats.Norm(vec.Product(vec.Pick(p.Y, r.rows), r.roots), 2)
	r.Intercept, r.RowWeights, r.ColumnWeights, r.Callers = false, nil, nil, &p.X
	return r, cmp.Or(err, yErr, input.FiniteResult("the weighted x", r.X),
		input.FiniteResult("the weighted y", tile.Vector(r.Y)))
}

// weighted returns the given columns of x on the rows of positive weight, each row times the square root of
// its weight. With an intercept it first subtracts the first such row, which removes an offset without
// rounding error.
func (r reduction) weighted(x tile.Dense, columns []int) tile.Dense {
	v, first := tile.New[float64](len(r.rows), len(columns)), vec.Pick(x.Row(r.rows[0]), columns)
	for at, i := range r.rows {
		row := tile.Gather(v.Row(at), x.Row(i), columns)
		if r.given.Intercept {
			simd.Axpy(row, first, -1)
		}
		floats.Scale(r.roots[at], row)
	}
	return v
}

// contrasts returns the contrasts of each column of v. If a column is in the span of the free columns, its
// contrasts are only rounding error, and are set to zero so that the solver does not fit them.
func (r reduction) contrasts(ctx context.Context, v tile.Dense) (tile.Dense, error) {
	switch {
	case r.factor == nil || v.Cols == 0:
		return v, nil
	case r.free == nil: // a constant column is exactly zero already
		return r.factor.Contrasts(ctx, v)
	}
	// The free columns fit the heaviest rows exactly, so those rows contribute no more rounding error than
	// the heaviest of the others.
	limit := r.roots[min(r.factor.Rank(), len(r.roots)-1)]
	roundings, sizes := make([]float64, v.Cols), make([]float64, v.Cols)
	for at, root := range r.roots {
		vec.AddAbs(roundings, v.Row(at), 32*scalar.Epsilon*min(limit/root, 1))
	}
	v, err := r.factor.Contrasts(ctx, v)
	for i := range v.Rows {
		vec.AddAbs(sizes, v.Row(i), 1)
	}
	for j, size := range sizes {
		if size <= roundings[j] {
			v.ColRange(j, 1).Zero()
		}
	}
	return v, err
}

// restore returns an answer to the reduced problem as one to the weighted problem, which is still to be judged.
func (r reduction) restore(
	ctx context.Context, s Solution, penalty float64,
) (a answer, e evidence.Equivalent, err error) {
	p, dual := r.given, s.Dual
	a = answer{
		weights: make([]float64, p.X.Cols), dual: make([]float64, p.X.Rows), interior: s.Interior, pivots: s.Pivots,
	}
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
		for at, i := range r.rows {
			if vec.IsInfinite(p.RowWeights[i]) { // its residual from the shifted target is not part of the loss
				e.Objective -= penalty * dual[at] * dual[at] / 2
			}
		}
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
	// The intercept absorbs each column's offset, and the effect on it of rounding that column's coefficient.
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

// missesOn returns y − f on any of the given problem's rows, for weights on the reduced one.
func (r reduction) missesOn(ctx context.Context, rows []int, reduced []float64) ([]float64, error) {
	p, first := r.given, make([]float64, r.given.X.Cols)
	if p.Intercept {
		first = p.X.Row(r.rows[0])
	}
	used := vec.Support(reduced[:len(r.charged)])
	columns, weights := make([]int, len(used)), make([]float64, len(used))
	for at, k := range used {
		columns[at], weights[at] = r.charged[k], reduced[k]/p.ColumnWeights[r.charged[k]]
	}
	miss := func(i int) float64 {
		row, miss := p.X.Row(i), p.Y[i]
		for at, j := range columns {
			miss -= weights[at] * (row[j] - first[j])
		}
		return miss
	}
	if r.factor == nil {
		return vec.Map(rows, miss), nil
	}
	fit, err := r.factor.Refined(ctx, vec.Product(vec.Map(r.rows, miss), r.roots))
	if err != nil {
		return nil, err
	}
	columns, weights = append(columns, r.free...), append(weights, fit.Coef...)
	misses := vec.Map(rows, miss)
	floats.AddConst(-floats.Sum(fit.Coef[len(r.free):]), misses)
	return misses, nil
}
