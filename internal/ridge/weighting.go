package ridge

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// A weighting turns K + Ridge·diag(1/w) into D·K·D + Ridge·I, with D = diag(√w), on the
// rows whose weight is not zero. So every route solves for one ridge, and for D·y.
type weighting struct {
	total int       // the caller's rows
	kept  []int     // nil: all
	roots []float64 // of the kept rows' weights; nil: all 1
}

func readWeighting(weights mat.Vector, n int) (weighting, error) {
	w := weighting{total: n}
	if input.IsNil(weights) {
		return w, nil
	}
	all, err := input.VectorOf("RowWeights", weights, n)
	if err != nil {
		return w, err
	}
	for i, weight := range all {
		if weight < 0 {
			return w, input.NonNegative(fmt.Sprintf("RowWeights[%d]", i), weight)
		}
		if weight > 0 {
			w.kept, w.roots = append(w.kept, i), append(w.roots, math.Sqrt(weight))
		}
	}
	if len(w.kept) == 0 {
		return w, fmt.Errorf("%w: RowWeights are all zero, which leaves no row to fit", errs.ErrArgument)
	}
	if len(w.kept) == n {
		w.kept = nil
	}
	if !slices.ContainsFunc(w.roots, func(root float64) bool { return root != 1 }) {
		w.roots = nil
	}
	return w, nil
}

// size returns the number of rows that are kept.
func (w weighting) size() int {
	if w.kept == nil {
		return w.total
	}
	return len(w.kept)
}

// place returns the caller's number for a kept row.
func (w weighting) place(i int) int {
	if w.kept == nil {
		return i
	}
	return w.kept[i]
}

func (w weighting) root(i int) float64 {
	if w.roots == nil {
		return 1
	}
	return w.roots[i]
}

// dropped returns the rows of no weight.
func (w weighting) dropped() (rows []int) {
	for i := 0; i < w.total && w.kept != nil; i++ {
		if _, kept := slices.BinarySearch(w.kept, i); !kept {
			rows = append(rows, i)
		}
	}
	return rows
}

// A standIn shows a kept row in place of each dropped one, which then has no say in how
// the rows are centred, and cannot make the kernel overflow.
type standIn struct {
	mat.Matrix
	weighting
}

func (s standIn) At(i, j int) float64 {
	if _, kept := slices.BinarySearch(s.kept, i); !kept {
		i = s.kept[0]
	}
	return s.Matrix.At(i, j)
}

func (s standIn) T() mat.Matrix { return mat.Transpose{Matrix: s} }

// keep moves the kept columns of v to the front, and returns them.
func (w weighting) keep(v tile.Dense) tile.Dense {
	for r := range v.Rows {
		row := v.Row(r)
		for to, from := range w.kept {
			row[to] = row[from]
		}
	}
	return v.ColRange(0, w.size())
}

// spread undoes keep, with zeros for the other columns.
func (w weighting) spread(v tile.Dense) tile.Dense {
	if w.kept == nil {
		return v
	}
	all := tile.New[float64](v.Rows, w.total)
	for r := range v.Rows {
		for from, to := range w.kept {
			all.Row(r)[to] = v.Row(r)[from]
		}
	}
	return all
}

// weigh multiplies each row of v by D, and returns v.
func (w weighting) weigh(v tile.Dense) tile.Dense {
	if w.roots != nil {
		tile.ScaleCols(v, w.roots)
	}
	return v
}

// shares returns each kept row's part of all the weight.
func (w weighting) shares() []float64 {
	shares := trend.Weights(w.roots, w.size())
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

// length returns the root of all the weight.
func (w weighting) length() float64 {
	if w.roots == nil {
		return math.Sqrt(float64(w.size()))
	}
	return floats.Norm(w.roots, 2)
}
