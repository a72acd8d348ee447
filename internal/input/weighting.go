package input

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// Weights reads n weights, which may be infinite. It returns nil if there are none, or if all are 1.
func Weights(name string, v mat.Vector, n int) ([]float64, error) {
	if IsNil(v) {
		return nil, nil
	}
	if err := requireLen(name, v, n); err != nil {
		return nil, err
	}
	weights := vec.Generate(n, v.AtVec)
	if i := slices.IndexFunc(weights, func(weight float64) bool { return !(weight >= 0) }); i >= 0 {
		return nil, NonNegative(fmt.Sprintf("%s[%d]", name, i), weights[i])
	}
	switch least, most := slices.Min(weights), slices.Max(weights); {
	case most == 0:
		return nil, fmt.Errorf("%w: %s are all zero; give at least one a positive value", errs.ErrArgument, name)
	case least == 1 && most == 1:
		return nil, nil
	}
	return weights, nil
}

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
	given, err := Weights("RowWeights", weights, n)
	if given == nil {
		return w, err
	}
	w.Kept = vec.Support(given)
	w.Roots = vec.Map(w.Kept, func(i int) float64 { return math.Sqrt(given[i]) })
	if len(w.Kept) == n {
		w.Kept = nil
	}
	if interpolate || !slices.ContainsFunc(w.Roots, func(root float64) bool { return root != 1 }) {
		w.Roots = nil
	}
	return w, nil
}

// Bounded returns the roots with any vast gap between the weights narrowed, infinite ones too.
// Rows that far above the others are fitted exactly either way, to about 14 digits, and a wider
// gap would only hide the others in their rounding. size is that of the kernel's values.
func (w Weighting) Bounded(ridge, size float64) []float64 {
	const wide, narrow = 1e7, 1e5 // the ratios of roots that one gap may have, and each of several
	if w.Roots == nil || floats.Max(w.Roots) <= wide*floats.Min(w.Roots) && IsFinite(w.Roots[0]) {
		return w.Roots
	}
	sorted, ratio, gaps := slices.Sorted(slices.Values(w.Roots)), wide, 0
	for at, root := range sorted[1:] {
		if root > narrow*sorted[at] {
			gaps++
		}
	}
	if gaps > 1 {
		ratio = narrow
	}
	return vec.Compressed(w.Roots, ratio, ratio*math.Sqrt(ridge/min(size, 1))) // which outweighs the ridge too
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
