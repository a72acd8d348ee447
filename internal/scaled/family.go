package scaled

import (
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Line is a row or a column of Z.
type Line struct {
	Index     int     // its position in the original program
	Scale     float64 // the factor by which it was multiplied in Z
	Size      float64 // bounds a column's entries
	Low, High float64 // the bounds on its activity, which is (Zθ)ᵢ for a row and (Zᵀα)ⱼ for a column
	// Price is set for the rows of a soft program. In a classifier it is the upper bound on the row's α. In a
	// regression the row's residual at the optimum is Price·α.
	Price float64
}

// A Family is the rows of Z, or its columns, in their present order.
type Family struct {
	Lines  []Line
	z      tile.Dense
	isRows bool
}

// Targets returns the low bounds of the leading lines.
func (f Family) Targets(count int) []float64 {
	return vec.Map(f.Lines[:count], func(l Line) float64 { return l.Low })
}

// ByIndex puts values for the leading lines in the order of Index, with zeros for the others.
func (f Family) ByIndex(values []float64) []float64 {
	all := make([]float64, len(f.Lines))
	for at, v := range values {
		all[f.Lines[at].Index] = v
	}
	return all
}

// Promising returns the positions of the lines that are predicted to be at a bound, the most likely first.
// promise is an Iterate's RowPromise or ColPromise.
func (f Family) Promising(promise []float64) []int {
	return vec.Ranked(vec.Map(f.Lines, func(l Line) float64 { return promise[l.Index] }), 0)
}

// Swap exchanges two lines.
func (f Family) Swap(a, b int) {
	if a == b {
		return
	}
	f.Lines[a], f.Lines[b] = f.Lines[b], f.Lines[a]
	if f.isRows {
		f.z.SwapRows(a, b)
	} else {
		f.z.SwapCols(a, b)
	}
}

// BringForward moves the lines at the chosen positions to the front, in that order. It does so by swapping
// position i with partners[i], for each i in turn, so that a caller can repeat the swaps on its own data.
func (f Family) BringForward(chosen []int) (partners []int) {
	partners = make([]int, len(chosen))
	for to, from := range chosen {
		for from < to { // an earlier swap has moved it
			from = partners[from]
		}
		partners[to] = from
		if f.isRows {
			f.Swap(to, from)
		} else {
			f.Lines[to], f.Lines[from] = f.Lines[from], f.Lines[to]
		}
	}
	for i := 0; i < f.z.Rows && !f.isRows; i++ { // all swaps within a row at once, while it is in cache
		row := f.z.Row(i)
		for to, from := range partners {
			row[to], row[from] = row[from], row[to]
		}
	}
	return partners
}
