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

// Monomials says how a problem's columns were computed: they are the monomials of Rows up to Degree, in
// package poly's order.
type Monomials struct {
	Rows    tile.Dense
	Degree  int
	Weights []float64 // zero for a monomial that is not a column of the problem
}

// Columns returns the monomials that are the columns of x themselves.
func Columns(x tile.Dense) Monomials {
	m := Monomials{Rows: x, Degree: 1, Weights: vec.Ones(1 + x.Cols)}
	m.Weights[0] = 0
	return m
}

// Used counts the weights that are not zero.
func Used(weights []float64) int { return floats.Count(func(w float64) bool { return w > 0 }, weights) }

var errHidden = errs.Imprecise("a column of x is so far from zero, or has so large an outlier in one row, " +
	"that rounding hides the differences between the rows")

// checkDropped checks whether the factorisation dropped a column as dependent only because rounding had
// destroyed a real difference. It sets hidden, blurred and nearlyRepeats.
func (f *Factor) checkDropped(ctx context.Context) (err error) {
	const (
		outweighs = 100  // a pivot or damping this many times a lost direction cuts its effect to 1e-4
		coarse    = 1e-6 // a column whose rounding error is this fraction of its spread may hide a direction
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
	// If smaller columns have replaced a lost direction as pivots, the rank is right but the fit is a
	// different one.
	stoodIn := f.rank > 0 && slices.Min(f.scale) < outweighs*lost
	if err == nil && stoodIn && f.rank >= f.Origin.Rows.DistinctRows() {
		_, _, offset := standardise(ctx, f.Origin.Rows)
		if math.Pow(offset, float64(f.Origin.Degree))*f.floor > coarse {
			return errHidden
		}
	}
	return err
}

// hideRank reports whether the monomials of the standardised rows have a higher rank than the factorisation
// found. In exact arithmetic, shifting and scaling columns does not change that rank. The test distinguishes
// the square of a timestamp, which only looks dependent, from a column that repeats another in different
// units.
func (m Monomials) hideRank(ctx context.Context, rank int) (bool, error) {
	const (
		// If stretch^Degree is below tame, any lost direction was near rounding error anyway.
		tame      = 1e3
		mostDoubt = 1e-4 // columns whose relative difference is larger never count as equal
	)
	standard, stretch, offset := standardise(ctx, m.Rows)
	if math.Pow(stretch, float64(m.Degree)) < tame {
		return false, ctx.Err()
	}
	var work tile.Dense
	all := poly.NewBasis(m.Rows.Cols, vec.Ones(m.Degree+1))
	// Shifting the rows mixes in the monomials that are not columns of the problem, so their rank must be
	// added. A tiny weight makes them the last pivots.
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

	// Each row's monomials are scaled to a common size, so that an outlier cannot hide the other rows.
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
	// Entries far from zero were already rounded when they were stored. An approximate dependence between
	// columns is put down to that only if it holds on more distinct rows than the rank needs.
	if err == nil && clearer > rank && m.Rows.DistinctRows() > clearer+1 {
		clearer, err = rankAt(min(100*scalar.Epsilon*(1+offset), mostDoubt))
	}
	return clearer > rank, err
}

// standardise centres each column at its median, and divides it by the median of its nonzero absolute
// deviations. In units of those deviations, stretch is the largest original entry and offset is the largest
// median.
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

// median returns the lower median of v, which it sorts in place.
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
