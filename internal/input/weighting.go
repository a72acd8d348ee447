package input

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Weighting turns K + Ridge·diag(1/w) into D·K·D + Ridge·I, with D = diag(√w), on the
// rows whose weight is not zero. So every route solves for one ridge, and for D·y.
type Weighting struct {
	Total int       // the caller's rows
	Kept  []int     // nil: all
	Roots []float64 // of the kept rows' weights; nil: all 1
}

// ReadWeighting reads the weights of n rows. Nil weights are all 1. Where every row must be
// interpolated only the zeros matter, and the others would let a light row's error pass unseen.
func ReadWeighting(weights mat.Vector, n int, interpolate bool) (Weighting, error) {
	w := Weighting{Total: n}
	if IsNil(weights) {
		return w, nil
	}
	all, err := VectorOf("RowWeights", weights, n)
	if err != nil {
		return w, err
	}
	for i, weight := range all {
		if weight < 0 {
			return w, NonNegative(fmt.Sprintf("RowWeights[%d]", i), weight)
		}
		if weight > 0 {
			w.Kept, w.Roots = append(w.Kept, i), append(w.Roots, math.Sqrt(weight))
		}
	}
	if len(w.Kept) == 0 {
		return w, fmt.Errorf("%w: RowWeights are all zero, which leaves no row to fit", errs.ErrArgument)
	}
	if len(w.Kept) == n {
		w.Kept = nil
	}
	if interpolate || !slices.ContainsFunc(w.Roots, func(root float64) bool { return root != 1 }) {
		w.Roots = nil
	}
	return w, nil
}

// Size returns the number of rows that are kept.
func (w Weighting) Size() int {
	if w.Kept == nil {
		return w.Total
	}
	return len(w.Kept)
}

// Place returns the caller's number for a kept row.
func (w Weighting) Place(i int) int {
	if w.Kept == nil {
		return i
	}
	return w.Kept[i]
}

// Root returns the root of a kept row's weight.
func (w Weighting) Root(i int) float64 {
	if w.Roots == nil {
		return 1
	}
	return w.Roots[i]
}

// Dropped returns the rows of no weight.
func (w Weighting) Dropped() (rows []int) {
	for i := 0; i < w.Total && w.Kept != nil; i++ {
		if _, kept := slices.BinarySearch(w.Kept, i); !kept {
			rows = append(rows, i)
		}
	}
	return rows
}

// Keep moves the kept columns of v to the front, and returns them.
func (w Weighting) Keep(v tile.Dense) tile.Dense {
	for r := range v.Rows {
		row := v.Row(r)
		for to, from := range w.Kept {
			row[to] = row[from]
		}
	}
	return v.ColRange(0, w.Size())
}

// Spread undoes Keep, with zeros for the other columns.
func (w Weighting) Spread(v tile.Dense) tile.Dense {
	if w.Kept == nil {
		return v
	}
	all := tile.New[float64](v.Rows, w.Total)
	for r := range v.Rows {
		for from, to := range w.Kept {
			all.Row(r)[to] = v.Row(r)[from]
		}
	}
	return all
}

// Weigh multiplies each row of v by D, and returns v.
func (w Weighting) Weigh(v tile.Dense) tile.Dense {
	if w.Roots != nil {
		tile.ScaleCols(v, w.Roots)
	}
	return v
}
