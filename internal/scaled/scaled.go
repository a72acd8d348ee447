// Package scaled puts a minimum-norm program in the form that the interior-point, simplex and
// active-set methods share, and turns what they find back into the caller's units.
package scaled

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Program is a minimum-norm program on Z, a copy of X with each row multiplied by its label,
// and with rows and columns scaled by powers of two. The intercept is one more column, the last.
// Rows and columns mirror each other:
//
//	         multiplier  activity  bounds on the activity
//	row i    αᵢ          (Zθ)ᵢ     [target, ∞), or the target alone
//	column j θⱼ          (Zᵀα)ⱼ    [−cost, cost], which bind only in the L1 norm
//
// Every method moves the rows and columns that it needs to the front of Z, and works on that leading block. A
// working set or basis therefore needs no copy of the data.
type Program struct {
	Z          tile.Dense
	Rows, Cols Family
	Weights    int // the number of columns, without the intercept's

	Q, Tol                            float64
	Kernel, Equality, Intercept, Soft bool
	// Level is an average row's loss at θ = 0 in a soft program, and otherwise 1.
	Level float64
	// Claim asks for memory in addition to Z and a normal matrix of order min(rows, columns).
	Claim func(bytes float64) error

	given  evidence.Program
	centre []float64 // subtracted from each row of X; Unscale corrects the intercept for it
	unit   float64   // the factor on the targets
	worth  float64   // the given program's ‖θ‖^q divided by this one's
}

// Settings adjust a program for a second attempt. The zero value changes nothing.
type Settings struct {
	Targets []float64 // multiply the rows' targets
	Costs   []float64 // multiply the columns' costs in the norm
	// Guess is the largest weight of some θ that meets the constraints, or 0 if none is known.
	Guess float64
	// Anchor is the value of k(x,x) that sets the scale of a kernel's intercept column.
	Anchor float64
}

// An Iterate is what a method finds. Its vectors are in the order of the lines' Index.
type Iterate struct {
	Theta, Alpha []float64
	// Infeasible means that α is nearly a certificate that no θ meets the constraints.
	Infeasible bool
	// RowPromise and ColPromise are positive for the rows and columns that the interior-point method predicts
	// to be at a bound at the optimum.
	RowPromise, ColPromise []float64
	Steps                  int
}

// interceptSize is the size of the intercept's entries relative to the Euclidean norm of the longest row. The
// active-set method penalises each change of the intercept. A large column makes that penalty small, so that
// each round divides the intercept's error by 1 + interceptSize².
const interceptSize = 4

// New scales a program. A Gram matrix must come from NewGram, and is in use until Release.
func New(ctx context.Context, given evidence.Program, s Settings, claim func(float64) error) (*Program, error) {
	n, d := given.X.Rows, given.X.Cols
	p := &Program{
		Weights: d, Q: given.Q, Tol: given.Tol, Claim: claim, given: given, centre: make([]float64, d),
		Kernel: given.Kernel, Equality: given.Equality, Intercept: given.Intercept, Soft: given.IsSoft(),
	}
	width := d
	if p.Intercept {
		width++
	}
	if p.Kernel {
		p.Z = tile.Dense{Rows: n, Cols: width, Data: given.X.Data[:n*given.X.Stride], Stride: given.X.Stride}
	} else {
		p.Z = tile.New[float64](n, width)
	}
	p.Rows, p.Cols = Family{Lines: make([]Line, n), z: p.Z, isRows: true}, Family{Lines: make([]Line, width), z: p.Z}
	longest := p.fillRows(ctx, p.scaleColumns(ctx), s.Anchor)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if p.Intercept {
		p.addIntercept(longest)
	}
	p.setBounds(s)
	if err := p.setLoss(); err != nil {
		p.Release()
		return nil, err
	}
	return p, nil
}

// scaleColumns sets the columns' scales, and returns the factors that would bring each column to size one. Z
// uses those factors only in the L1 norm, where the columns' costs can compensate for them. In other norms
// all columns share one scale. With an intercept, a column far from zero is first shifted until its range
// touches zero.
func (p *Program) scaleColumns(ctx context.Context) (levelling []float64) {
	sizes := make([]float64, p.Weights)
	for j, r := range input.Ranges(ctx, p.given.X) {
		if p.Intercept && !p.Kernel {
			p.centre[j] = r.Offset()
		}
		sizes[j] = max(r.Most-p.centre[j], p.centre[j]-r.Least)
	}
	levelling, scale := vec.Map(sizes, vec.UnitScale), vec.UnitScale(slices.Max(sizes))
	for j, size := range sizes {
		if p.Q == 1 {
			scale = levelling[j]
		}
		p.Cols.Lines[j] = Line{Index: j, Scale: scale, Size: size * scale}
	}
	return levelling
}

// fillRows fills Z, scaling up each row that is small relative to the sizes of the columns. It returns the
// squared row length, in the program's norm, that the intercept's column must exceed.
func (p *Program) fillRows(ctx context.Context, levelling []float64, anchor float64) (longest float64) {
	scales := vec.Map(p.Cols.Lines[:p.Weights], func(l Line) float64 { return l.Scale })
	for i := 0; i < p.Z.Rows && ctx.Err() == nil; i++ {
		row, scale, size := p.Z.Row(i)[:p.Weights], 1.0, 0.0
		copy(row, p.given.X.Row(i))
		simd.Axpy(row, p.centre, -1)
		for j := 0; j < len(row) && size < 0.5; j++ { // from ½ on, the row needs no scaling
			size = max(size, math.Abs(row[j])*levelling[j])
		}
		simd.Multiply(row, row, scales)
		if p.Kernel {
			size = math.Sqrt(row[i])
			longest, p.Cols.Lines[i].Size = anchor*scales[i], size
			if p.Intercept {
				size = math.Hypot(size, interceptColumn(longest))
			}
		} else {
			longest = max(longest, simd.Dot(row, row))
		}
		if p.Q == 1 || p.Kernel || !p.Intercept { // otherwise the intercept's entry dominates every row
			scale = vec.UnitScale(size)
		}
		if !p.Equality {
			scale *= p.given.Y[i]
		}
		if scale != 1 {
			floats.Scale(scale, row)
		}
		p.Rows.Lines[i] = Line{Index: i, Scale: scale}
	}
	return longest
}

func interceptColumn(longest float64) float64 {
	return interceptSize / vec.UnitScale(math.Sqrt(longest))
}

func (p *Program) addIntercept(longest float64) {
	scales := vec.Map(p.Rows.Lines, func(l Line) float64 { return l.Scale })
	scale, largest := interceptColumn(longest), simd.Largest(scales)
	if p.Q == 1 {
		scale = 0.5 / largest
	}
	p.Cols.Lines[p.Weights] = Line{Index: p.Weights, Scale: scale, Size: scale * largest}
	for i, row := range scales {
		p.Z.Row(i)[p.Weights] = scale * row
	}
}

// setBounds sets the bounds of the lines. It scales the columns' costs to at most one. It scales the targets
// so that they are at most one too, or so that s.Guess is, if that is set.
func (p *Program) setBounds(s Settings) {
	weights, cost := p.Cols.Lines[:p.Weights], 0.0
	for _, col := range weights {
		if col.Size > 0 {
			cost = max(cost, col.Scale)
		}
	}
	cost = cmp.Or(cost, weights[0].Scale)
	for j := range weights {
		col := &weights[j]
		col.High = 1
		if col.Size > 0 {
			col.High = col.Scale / cost
		}
		if s.Costs != nil {
			col.High *= s.Costs[j]
		}
		col.Low = -col.High
	}

	targets := vec.Map(p.Rows.Lines, func(l Line) float64 { return l.Scale * p.given.Y[l.Index] })
	if s.Targets != nil {
		floats.Mul(targets, s.Targets)
	}
	p.unit = vec.UnitScale(cmp.Or(s.Guess/cost, simd.Largest(targets)))
	for i, target := range targets {
		row := &p.Rows.Lines[i]
		row.Low, row.High = target*p.unit, math.Inf(1)
		if p.Equality {
			row.High = row.Low
		}
	}
	p.worth = math.Pow(cost/p.unit, p.Q)
	if p.Kernel {
		p.worth = cost / p.unit / p.unit
	}
}

// setLoss sets the Price of each row of a soft program, in the scaled units.
func (p *Program) setLoss() error {
	if p.Level = 1; !p.Soft {
		return nil
	}
	total, name, price := 0.0, "Penalty", p.given.Penalty
	for i := range p.Rows.Lines {
		row := &p.Rows.Lines[i]
		if unit := math.Abs(row.Scale * p.unit); p.Equality {
			row.Price = price * p.worth * unit * unit
			total += row.Low * (row.Low / row.Price)
		} else {
			name, price = "Cost", p.given.Costs[i]
			row.Price = price / p.worth / unit
			total += price / p.worth
		}
	}
	if p.Level = total / float64(p.Z.Rows); 1e-140 < p.Level && p.Level < 1e140 {
		return nil
	}
	return fmt.Errorf("%w: on data of this size, %s = %g makes the loss %.0e times the norm term of the objective, "+
		"a ratio too extreme to solve in float64; rescale x, or change %[2]s", errs.ErrNotFinite, name, price, p.Level)
}

// Unscale returns an iterate as the given program's weights, intercept and multipliers.
func (p *Program) Unscale(it Iterate) (weights []float64, intercept float64, alpha []float64) {
	weights, alpha = make([]float64, p.Weights+1), make([]float64, p.Z.Rows)
	for _, col := range p.Cols.Lines {
		weights[col.Index] = it.Theta[col.Index] / p.unit * col.Scale
	}
	weights, intercept = weights[:p.Weights:p.Weights], weights[p.Weights]
	if p.Intercept {
		intercept -= simd.Dot(p.centre, weights)
	}
	for _, row := range p.Rows.Lines {
		i := row.Index
		alpha[i] = it.Alpha[i] * math.Abs(row.Scale)
		if p.Soft {
			alpha[i] *= p.unit * p.worth
		}
		if costs := p.given.Costs; costs != nil && (it.Alpha[i] >= row.Price || alpha[i] > costs[i]) {
			alpha[i] = costs[i]
		}
	}
	return weights, intercept, alpha
}

// HasExactMethod reports whether the simplex or the active-set method can finish such a program
// from the interior point.
func HasExactMethod(p evidence.Program) bool {
	return !p.IsSoft() && (p.Q == 1 || p.Q == 2 && !p.Equality)
}
