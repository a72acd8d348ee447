package qr

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// Monomials says where a problem's columns came from: they are powers of some
// rows, up to a degree and in package poly's order.
type Monomials struct {
	Rows    tile.Dense
	Degree  int
	Weights []float64 // zero for those that are no column
}

// Columns returns the monomials that are the columns of x themselves.
func Columns(x tile.Dense) Monomials {
	m := Monomials{Rows: x, Degree: 1, Weights: vec.Ones(1 + x.Cols)}
	m.Weights[0] = 0
	return m
}

// Used counts the weights that are not zero.
func Used(weights []float64) int { return floats.Count(func(w float64) bool { return w > 0 }, weights) }

var errHidden = errs.Imprecise("a column of x is so far from zero, or so far out in one row, " +
	"that rounding hides how the rows differ")

// checkDropped looks for remainders that were taken for rounding, and were more.
func (f *Factor) checkDropped(ctx context.Context) (err error) {
	const (
		outweighs = 100  // a pivot or a damping this far above a direction leaves 1e-4 of it
		coarse    = 1e-6 // a column whose rounding is this share of its spread may hide a direction
	)
	var lost, rounding float64
	for _, c := range f.columns {
		if c.index < f.X.Cols-f.free {
			rounding = max(rounding, f.floor*c.length*c.size)
		}
		if c.dropped {
			lost = max(lost, f.floor*c.noise*c.size)
		}
	}
	if (f.Origin.Degree > 1 || f.Origin.Degree > 0 && lost > 0) && f.Damping <= 1e4*rounding {
		standard, _, offset := standardise(ctx, f.Origin.Rows)
		f.blurred = math.Pow(offset, float64(f.Origin.Degree))*f.floor > outweighs*coarse
		f.nearlyRepeats = hasCloseRows(standard)
	}
	if lost == 0 || f.Origin.Degree == 0 || f.Damping > outweighs*lost {
		return nil
	}
	if f.rank < f.X.Rows {
		f.hidden, err = f.Origin.hideRank(ctx, f.rank)
	}
	// Where smaller columns have stood in, the rank is right, but the fit is another.
	stoodIn := f.rank > 0 && slices.Min(f.scale) < outweighs*lost
	if err == nil && stoodIn && f.rank >= f.Origin.Rows.DistinctRows() {
		_, _, offset := standardise(ctx, f.Origin.Rows)
		if math.Pow(offset, float64(f.Origin.Degree))*f.floor > coarse {
			return errHidden
		}
	}
	return err
}

// hideRank reports whether standardised rows have monomials of a higher rank than
// a fit found. Moving and scaling columns changes no such rank. This tells a
// timestamp's square from a column that repeats another in other units.
func (m Monomials) hideRank(ctx context.Context, rank int) (bool, error) {
	const (
		tame      = 1e3  // a smaller stretch hides nothing that is far from rounding itself
		mostDoubt = 1e-4 // columns that differ by more are never the same
	)
	standard, stretch, offset := standardise(ctx, m.Rows)
	if math.Pow(stretch, float64(m.Degree)) < tame {
		return false, ctx.Err()
	}
	var work tile.Dense
	all := poly.NewBasis(m.Rows.Cols, vec.Ones(m.Degree+1))
	// Moving mixes in the monomials that are no column, so their rank counts too. They
	// are the last to be pivots.
	const last = 0x1p-900
	if Used(m.Weights) < len(m.Weights) {
		weights := slices.Clone(m.Weights)
		for j := range weights {
			weights[j] = max(weights[j], last)
		}
		p, err := pivot(ctx, all.Eval(&work, m.Rows, poly.Powers(m.Degree)), weights, roundingFloor(m.Rows.Rows))
		if err != nil {
			return false, err
		}
		for _, c := range p.columns[:p.rank] {
			if m.Weights[c.index] == 0 {
				rank++
			}
		}
	}

	// Each row's monomials are brought to one size, so that an outlier hides nothing.
	sizes := make([]float64, standard.Rows)
	for i := range sizes {
		sizes[i] = math.Pow(max(1, simd.Largest(standard.Row(i))), -float64(m.Degree))
	}
	rankAt := func(doubt float64) (int, error) {
		tile.ScaleCols(all.Eval(&work, standard, poly.Powers(m.Degree)), sizes)
		if simd.FirstNotFinite(work.Data) >= 0 {
			return 0, errHidden
		}
		p, err := pivot(ctx, work, vec.Ones(work.Rows), max(doubt, roundingFloor(work.Cols)))
		return p.rank, err
	}
	clearer, err := rankAt(0)
	// The far-off entries were rounded themselves, when they were stored. That excuses
	// a relation between columns only if it holds on rows to spare.
	if err == nil && clearer > rank && m.Rows.DistinctRows() > clearer+1 {
		clearer, err = rankAt(min(100*scalar.Epsilon*(1+offset), mostDoubt))
	}
	return clearer > rank, err
}

// standardise moves each column's median to zero, and its median distance from
// that to one. In those units, stretch is the largest raw entry and offset the
// largest median.
func standardise(ctx context.Context, x tile.Dense) (standard tile.Dense, stretch, offset float64) {
	columns, sorted := x.Transposed(), make([]float64, x.Rows)
	for j := 0; j < columns.Rows && ctx.Err() == nil; j++ {
		column := columns.Row(j)
		copy(sorted, column)
		largest, centre := simd.Largest(column), median(sorted)
		floats.AddConst(-centre, column)
		distances := sorted[:0]
		for _, v := range column {
			if v != 0 {
				distances = append(distances, math.Abs(v))
			}
		}
		if len(distances) > 0 {
			spread := median(distances)
			floats.Scale(1/spread, column)
			stretch, offset = max(stretch, largest/spread), max(offset, math.Abs(centre)/spread)
		}
	}
	return columns.Transposed(), stretch, offset
}

// median sorts v.
func median(v []float64) float64 {
	slices.Sort(v)
	return v[(len(v)-1)/2]
}

// hasCloseRows reports whether two different standardised rows, which are neighbours in dictionary
// order, agree to four digits.
func hasCloseRows(x tile.Dense) bool {
	order := x.SortedRows()
	for at, i := range order[1:] {
		if apart := floats.Distance(x.Row(i), x.Row(order[at]), math.Inf(1)); 0 < apart && apart < 1e-4 {
			return true
		}
	}
	return false
}
