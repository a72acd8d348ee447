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

// A Weighting reduces a weighted fit to an unweighted one. With row weights w and D = diag(√w), it turns
// K + Ridge·diag(1/w) into D·K·D + Ridge·I, on the rows whose weight is not zero. So every solver needs only
// a scalar ridge, and solves for the targets D·y.
type Weighting struct {
	Total int       // the number of the caller's rows
	Kept  []int     // the rows of non-zero weight; nil means all rows
	Roots []float64 // the square roots of the kept rows' weights; nil means all are 1
}

// ReadWeighting reads the weights of n rows. Nil weights are all 1. If every row must be interpolated, it
// keeps only which weights are zero: the others do not change the fit, and would hide the residual of a
// lightly weighted row.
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

// Bounded returns Roots with every very large ratio between consecutive sorted values reduced, and with
// infinite values made finite. Rows that far above the others are fitted exactly either way, to about 14
// digits, and a larger ratio would only lose the other rows in rounding error. size is the magnitude of the
// kernel's values.
func (w Weighting) Bounded(ridge, size float64) []float64 {
	const wide, narrow = 1e7, 1e5 // the largest ratio of roots if there is one gap, and if there are several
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
	// The lower bound keeps the heavy rows far above the ridge too.
	return vec.Compressed(w.Roots, ratio, ratio*math.Sqrt(ridge/min(size, 1)))
}

// Size returns the number of rows that are kept.
func (w Weighting) Size() int {
	if w.Kept == nil {
		return w.Total
	}
	return len(w.Kept)
}

// Place returns the index, among the caller's rows, of kept row i.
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
