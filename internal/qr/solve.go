package qr

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Solution is the fit to one y.
type Solution struct {
	// Coef multiplies the columns of X: it is θ times the weights.
	Coef []float64
	Norm float64   // ‖θ‖₂
	Rest []float64 // y − X·Coef, rounded only at the end
	// Error estimates the distance of the fitted values from the exact fit's, with
	// the rounding of their own sums.
	Error float64

	z []float64 // θ = Rᵀ·S⁻¹·z
}

// NoWorseThanZero is the relative residual of predicting zero, with room for rounding.
const NoWorseThanZero = 1 + 1e-9

// Fit returns a solution whose fitted values are right to a thousandth of y, or to tol.
func (f *Factor) Fit(ctx context.Context, y []float64, tol float64) (Solution, error) {
	const usable = 1e-3
	s, err := f.Refined(ctx, y)
	if err != nil {
		return Solution{}, err
	}
	if err := input.FiniteResult("the fit", tile.Vector(s.Coef)); err != nil {
		return Solution{}, err
	}
	size, rest := floats.Norm(y, 2), floats.Norm(s.Rest, 2)
	switch {
	case f.hidden && rest > tol*size:
		return Solution{}, errHidden
	case !(s.Error <= max(usable, tol)*size && rest <= NoWorseThanZero*size):
		return Solution{}, errs.Imprecise("its terms cancel, and rounding moves their sums by %.2g of y; "+
			"standardise the columns of x", s.Error/size)
	}
	return s, nil
}

// Refined is Fit with no promise. It improves the solution on X itself until that stops paying.
func (f *Factor) Refined(ctx context.Context, y []float64) (Solution, error) {
	const passes = 10
	s := Solution{Coef: make([]float64, f.X.Cols), Rest: slices.Clone(y), z: make([]float64, f.rank)}
	var rounding float64
	for pass, last := 0, math.Inf(1); ; pass++ {
		step, err := f.misfit(ctx, s, pass > 0)
		if err != nil {
			return Solution{}, err
		}
		s.Error, err = f.correction(ctx, step)
		if err != nil {
			return Solution{}, err
		}
		if pass == passes || pass > 0 && !(s.Error < last/2) || pass > 1 && s.Error <= rounding {
			break
		}
		last = s.Error
		floats.Add(s.z, step)
		change := tile.MulVec(ctx, make([]float64, f.X.Cols), f.b, step)
		floats.Add(s.Coef, floats.MulTo(change, change, f.Weights))
		rounding, err = Residual(ctx, s.Rest, f.X, s.Coef, y)
		if err != nil {
			return Solution{}, err
		}
	}
	s.Error = max(s.Error, rounding)
	if f.Rounded && f.rank < f.X.Rows {
		s.Error += scalar.Epsilon * f.sensitivity() * floats.Norm(s.Rest, 2)
	}
	theta := make([]float64, f.X.Cols)
	for j, weight := range f.Weights {
		if weight > 0 {
			theta[j] = s.Coef[j] / weight
		}
	}
	s.Norm = floats.Norm(theta[:len(theta)-f.free], 2)
	return s, nil
}

// Residual sets rest to y − X·coef, rounded only at the end. It returns the
// length of the error that ordinary sums, or rounding coef, would make.
func Residual(ctx context.Context, rest []float64, x tile.Dense, coef, y []float64) (float64, error) {
	band, scales := 1+(1<<14)/x.Cols, make([]float64, x.Rows)
	job := par.Job{Tasks: tile.Count(x.Rows, band), Flops: 4 * sweepFlops(x)}
	used, values := sparse(coef)
	err := job.Each(ctx, func(task int) error {
		picked := make([]float64, len(used))
		for i := task * band; i < min((task+1)*band, x.Rows); i++ {
			row := x.Row(i)
			for at, j := range used {
				picked[at] = row[j]
			}
			if used != nil {
				row = picked
			}
			rest[i], scales[i] = simd.Remainder(y[i], row, values), simd.AbsDot(row, values)
		}
		return nil
	})
	return scalar.Epsilon / 2 * floats.Norm(scales, 2), err
}

// sparse returns the places and values of the entries that are not zero, if they are few.
// Otherwise it returns nil and v.
func sparse(v []float64) (places []int, values []float64) {
	for j, value := range v {
		if value != 0 {
			places, values = append(places, j), append(values, value)
		}
		if len(places) > len(v)/2 {
			break
		}
	}
	if places == nil || len(places) > len(v)/2 {
		return nil, v
	}
	return places, values
}

// Combination returns Xᵀ·weights, rounded only at the end. Under a cancelled context
// it is arbitrary.
func Combination(ctx context.Context, x tile.Dense, weights []float64) []float64 {
	const band = 256
	all := make([]float64, x.Cols)
	_ = par.Job{Tasks: tile.Count(x.Cols, band), Flops: 4 * sweepFlops(x)}.Each(ctx, func(task int) error {
		part := x.ColRange(task*band, band)
		sums, lost := all[task*band:][:part.Cols], make([]float64, part.Cols)
		err := input.EachRow(ctx, part, func(i int) error {
			if weight := weights[i]; weight != 0 {
				for j, v := range part.Row(i) {
					sums[j], lost[j] = simd.SubtractExactly(sums[j], lost[j], v, -weight)
				}
			}
			return nil
		})
		floats.Add(sums, lost)
		return err
	})
	return all
}

// misfit returns Qᵀ·Rest − Damping²·S⁻¹z, which is zero at the solution.
func (f *Factor) misfit(ctx context.Context, s Solution, refining bool) ([]float64, error) {
	if refining && f.rank < f.X.Rows {
		return f.exactMisfit(ctx, s)
	}
	v := slices.Clone(s.Rest)
	err := f.toCoordinates(ctx, tile.Vector(v))
	for k, scale := range f.scale {
		v[k] -= f.Damping * (f.Damping / scale) * s.z[k]
	}
	return v[:f.rank], err
}

// exactMisfit gets there from the gradient. Q spans the columns only to within
// their condition number times ε, and would take that share of a large residual
// for something that can be fitted.
func (f *Factor) exactMisfit(ctx context.Context, s Solution) ([]float64, error) {
	sums := Combination(ctx, f.X, s.Rest)
	gradient := make([]float64, f.rank)
	for k, c := range f.columns[:f.rank] {
		j := c.index
		gradient[k] = sums[j]/c.unit - (f.Damping/c.size)*(f.Damping*s.Coef[j]/f.Weights[j])
	}
	tile.NewOps[float64]().SolveT(tile.Vector(gradient), f.triangle())
	return gradient, ctx.Err()
}

// correction turns a misfit into the change of z that removes it, and returns a
// bound on how far that moves the fitted values.
func (f *Factor) correction(ctx context.Context, v []float64) (float64, error) {
	floats.Div(v, f.scale)
	if err := chol.Solve(ctx, f.normal, tile.Vector(v)); err != nil {
		return 0, err
	}
	// The change of the fit is R·Rᵀ·S⁻¹v, in Q's coordinates.
	change := tile.MulVec(ctx, make([]float64, f.X.Cols), f.b, v)
	moved := tile.MulVecT(ctx, make([]float64, f.X.Rows), f.b, change)
	floats.Mul(moved, f.scale)
	if f.rowScale == nil {
		return floats.Norm(moved, 2), ctx.Err()
	}
	err := f.q.apply(ctx, tile.Vector(moved), fromCoordinates)
	floats.Div(moved, f.rowScale)
	return floats.Norm(moved, 2), err
}

func (f *Factor) toCoordinates(ctx context.Context, x tile.Dense) error {
	if f.rowScale != nil {
		tile.ScaleCols(x, f.rowScale)
	}
	return f.q.apply(ctx, x, toCoordinates)
}
