package program

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A program is a Problem on Z, a copy of X with each row multiplied by its
// label, and all scaled by powers of two. The intercept is one more column.
//
// Every method works on leading rows and columns of Z, and moves the ones that
// it wants there. So no working set or basis needs a copy of its own.
type program struct {
	Problem
	ctx, listener context.Context // the first reports no progress

	z          tile.Dense
	rows, cols family
	centre     []float64 // taken from the rows of X, and made up by the intercept
	unit       float64   // of the targets
	worth      float64   // the Problem's ‖θ‖^q, over this one's

	infeasible       bool // the rows' multipliers are then the certificate
	interior, pivots int
}

// A family is the rows of Z, or its columns. The two mirror each other:
//
//	         multiplier  activity  bounds on the activity
//	row i    αᵢ          (Zθ)ᵢ     [target, ∞), or the target alone
//	column j θⱼ          (Zᵀα)ⱼ    [−cost, cost]
//
// At an optimum of an L1 program, only lines at a bound have multipliers.
type family struct {
	lines []line
	other *family
	pull  float64 // the sign of a multiplier at the low bound
	tight int     // how many leading lines are held at a bound
	// negligible is a multiplier too small to move any activity past its tolerance.
	negligible float64
}

type line struct {
	index                int     // in the Problem
	scale                float64 // that Z has of it
	size                 float64 // bounds a column's entries
	low, high            float64
	multiplier, activity float64
	promise              float64 // positive if the interior point expects it at a bound
	beyond               bool    // it expects a row to pay its Cost
	standing
}

// interceptSize is the intercept's column beside the longest row, in Euclidean
// norms. Those methods charge the intercept for its changes, and a large column
// makes that cheap, so that each round cuts its error by 1 + interceptSize².
const interceptSize = 4

func newProgram(ctx context.Context, problem Problem) *program {
	p := &program{Problem: problem, ctx: par.Quiet(ctx), listener: ctx, unit: 1}
	p.rows, p.cols = family{other: &p.cols, pull: 1}, family{other: &p.rows, pull: -1}
	n, d := p.X.Rows, p.X.Cols
	width := d
	if p.Intercept {
		width++
	}
	p.rows.lines, p.cols.lines = make([]line, n), make([]line, width)
	if p.Norm == Kernel {
		p.z = tile.Dense{Rows: n, Cols: width, Data: p.X.Data[:n*p.X.Stride], Stride: p.X.Stride}
	} else {
		p.z = tile.New[float64](n, width)
	}

	sizes := p.measureColumns()
	levelling, scales := make([]float64, d), make([]float64, d)
	common := reciprocal(slices.Max(sizes))
	for j, size := range sizes {
		levelling[j], scales[j] = reciprocal(size), common
		if p.Norm == L1 {
			scales[j] = levelling[j]
		}
		p.cols.lines[j] = line{index: j, scale: scales[j], size: size * scales[j]}
	}
	longest := p.fillRows(levelling, scales)
	if p.Intercept {
		p.addIntercept(longest)
	}
	p.setBounds()
	return p
}

// reciprocal returns the power of two that brings size into [½, 1).
func reciprocal(size float64) float64 {
	_, exponent := math.Frexp(size)
	return math.Ldexp(1, min(-exponent, 1000))
}

// measureColumns returns the largest magnitude in each column. With an
// intercept, a column far from zero is first moved until it touches zero.
func (p *program) measureColumns() []float64 {
	least, most := columnRanges(p.ctx, p.X)
	p.centre = make([]float64, p.X.Cols)
	for j := range most {
		if p.Intercept && p.Norm != Kernel {
			p.centre[j] = max(least[j], 0) + min(most[j], 0)
		}
		most[j] = max(most[j]-p.centre[j], p.centre[j]-least[j])
	}
	return most
}

func columnRanges(ctx context.Context, x tile.Dense) (least, most []float64) {
	least, most = slices.Clone(x.Row(0)), slices.Clone(x.Row(0))
	for i := 1; i < x.Rows && ctx.Err() == nil; i++ {
		for j, v := range x.Row(i) {
			if v < least[j] {
				least[j] = v
			}
			if v > most[j] {
				most[j] = v
			}
		}
	}
	return least, most
}

// fillRows fills Z, with each row as large as its columns' sizes allow. It
// returns the squared length, in the program's norm, that the intercept must outweigh.
func (p *program) fillRows(levelling, scales []float64) (longest float64) {
	for i := 0; i < p.z.Rows && p.ctx.Err() == nil; i++ {
		row, scale := p.z.Row(i)[:p.X.Cols], 1.0
		copy(row, p.X.Row(i))
		simd.Axpy(row, p.centre, -1)
		size := levelledSize(row, levelling)
		simd.Multiply(row, row, scales)
		if p.Norm == Kernel {
			size = math.Sqrt(row[i])
			longest, p.cols.lines[i].size = p.anchor*scales[i], size
			if p.Intercept {
				size = math.Hypot(size, interceptColumn(longest))
			}
		} else {
			longest = max(longest, simd.Dot(row, row))
		}
		if p.Norm == L1 || p.Norm == Kernel || !p.Intercept { // or else the intercept's column outweighs any row
			scale = reciprocal(size)
		}
		if !p.Equality {
			scale *= p.Y[i]
		}
		if scale != 1 {
			floats.Scale(scale, row)
		}
		p.rows.lines[i] = line{index: i, scale: scale}
	}
	return longest
}

// levelledSize returns the largest entry of a row whose columns are scaled to
// size one, or the first that shows the row to need no scaling.
func levelledSize(row, levelling []float64) (size float64) {
	for j := 0; j < len(row) && size < 0.5; j++ {
		size = max(size, math.Abs(row[j])*levelling[j])
	}
	return size
}

func interceptColumn(longest float64) float64 { return interceptSize / reciprocal(math.Sqrt(longest)) }

func (p *program) addIntercept(longest float64) {
	scales := column(p.rows.lines, func(l *line) float64 { return l.scale })
	scale, largest, last := interceptColumn(longest), simd.Largest(scales), p.X.Cols
	if p.Norm == L1 {
		scale = 0.5 / largest
	}
	size := scale * largest
	p.cols.lines[last] = line{index: last, scale: scale, size: size}
	for i, row := range scales {
		p.z.Row(i)[last] = scale * row
	}
}

// setBounds scales the costs to at most one; and the targets too, or else the guessed weights.
func (p *program) setBounds() {
	var target, cost float64
	for i := range p.rows.lines {
		row := &p.rows.lines[i]
		row.low = row.scale * p.Y[i]
		if p.targets != nil {
			row.low *= p.targets[i]
		}
		target = max(target, math.Abs(row.low))
	}
	weights := p.cols.lines[:p.X.Cols]
	for _, col := range weights {
		if col.size > 0 {
			cost = max(cost, col.scale)
		}
	}
	cost, p.unit = cmp.Or(cost, weights[0].scale), reciprocal(target)
	if p.guess > 0 {
		p.unit = reciprocal(p.guess / cost)
	}
	for i := range p.rows.lines {
		row := &p.rows.lines[i]
		row.low *= p.unit
		row.high = math.Inf(1)
		if p.Equality {
			row.high = row.low
		}
	}
	p.worth = math.Pow(cost/p.unit, p.order())
	if p.Norm == Kernel {
		p.worth = cost / p.unit / p.unit
	}
	for j := range weights {
		col := &weights[j]
		col.high = 1
		if col.size > 0 {
			col.high = col.scale / cost
		}
		if p.costs != nil {
			col.high *= p.costs[j]
		}
		col.low = -col.high
	}
}

// unscale returns the multipliers as the Problem's weights and dual.
func (p *program) unscale() Solution {
	d := p.X.Cols
	s := Solution{Infeasible: p.infeasible, Dual: make([]float64, p.X.Rows), Interior: p.interior, Pivots: p.pivots}
	weights := make([]float64, d+1)
	for _, col := range p.cols.lines {
		weights[col.index] = col.multiplier / p.unit * col.scale
	}
	s.Weights, s.Intercept = weights[:d:d], weights[d]
	if p.Intercept {
		s.Intercept -= simd.Dot(p.centre, s.Weights)
	}
	for _, row := range p.rows.lines {
		s.Dual[row.index] = row.multiplier * math.Abs(row.scale)
		if p.isSoft() {
			s.Dual[row.index] *= p.unit * p.worth
		}
	}
	return s
}

// restoreGram puts a Gram matrix back as it was.
func (p *program) restoreGram() {
	if p.Norm != Kernel {
		return
	}
	places := make([]int, p.X.Rows)
	for i, row := range p.rows.lines {
		places[row.index] = i
	}
	p.bringForward(&p.rows, places)
	for i, row := range p.rows.lines {
		floats.Scale(1/row.scale, p.X.Row(i))
		floats.Scale(1/p.cols.lines[0].scale, p.X.Row(i))
	}
}
