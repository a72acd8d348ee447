package qr

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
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
	m := Monomials{Rows: x, Degree: 1, Weights: slices.Repeat([]float64{1}, 1+x.Cols)}
	m.Weights[0] = 0
	return m
}

// Used counts the weights that are not zero.
func Used(weights []float64) int { return floats.Count(func(w float64) bool { return w > 0 }, weights) }

var errHidden = errs.Imprecise("a column of x is so far from zero, or so far out in one row, " +
	"that rounding hides how the rows differ; standardise the columns")

// hidesRank reports whether a remainder that was taken for rounding was more.
func (f *Factor) hidesRank(ctx context.Context) (bool, error) {
	const outweighs = 100 // damping this far above a direction leaves 1e-4 of it
	if f.rank == min(f.X.Rows, Used(f.Weights)) || f.Origin.Degree == 0 {
		return false, nil
	}
	lost := 0.0
	for _, c := range f.columns[f.rank:] {
		lost = max(lost, f.floor*c.noise*c.size)
	}
	if f.Damping > outweighs*lost {
		return false, nil
	}
	return f.Origin.hideRank(ctx)
}

// hideRank reports whether standardised rows have monomials of a higher rank than
// the raw ones show. Moving and scaling columns changes no such rank. This tells a
// timestamp's square from a column that repeats another in other units.
func (m Monomials) hideRank(ctx context.Context) (bool, error) {
	const (
		tame      = 1e6  // a smaller stretch takes no rounding far enough to count
		mostDoubt = 1e-4 // columns that differ by more are never the same
	)
	standard, stretch, offset := standardise(ctx, m.Rows)
	if math.Pow(stretch, float64(m.Degree)) < tame {
		return false, ctx.Err()
	}
	var work tile.Dense
	all := poly.NewBasis(m.Rows.Cols, slices.Repeat([]float64{1}, m.Degree+1))
	// Monomials that are no feature come last, so that the pivots start as the fit's did.
	weights := slices.Clone(m.Weights)
	for j := range weights {
		weights[j] = max(weights[j], 0x1p-900)
	}
	raw, err := rankOf(ctx, all.Eval(&work, m.Rows, poly.Powers(m.Degree)), weights, 0)
	if err != nil {
		return false, err
	}

	// Each row's monomials are brought to one size, so that an outlier hides nothing.
	sizes := make([]float64, standard.Rows)
	for i := range sizes {
		sizes[i] = math.Pow(max(1, simd.Largest(standard.Row(i))), -float64(m.Degree))
	}
	tile.ScaleCols(all.Eval(&work, standard, poly.Powers(m.Degree)), sizes)
	if simd.FirstNotFinite(work.Data) >= 0 {
		return true, nil
	}
	doubt := min(100*epsilon*(1+offset), mostDoubt)
	clearer, err := rankOf(ctx, work, slices.Repeat([]float64{1}, work.Rows), doubt)
	return clearer > raw, err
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

// rankOf overwrites work, whose rows are the columns of a matrix. Entries are trusted
// to the given relative error, or to rounding.
func rankOf(ctx context.Context, work tile.Dense, weights []float64, doubt float64) (int, error) {
	p, err := pivot(ctx, work, weights, max(doubt, roundingFloor(work.Cols)))
	return p.rank, err
}
