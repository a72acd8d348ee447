package scaled

import (
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Line is a row or a column of Z.
type Line struct {
	Index     int     // in the given program
	Scale     float64 // the factor that Z has on it
	Size      float64 // bounds a column's entries
	Low, High float64 // the bounds on its activity
	// Price is a row's in a soft program: the limit on its α in a classifier, and in a
	// regression the miss that each unit of α goes with.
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

// Promising returns the places of the lines whose promise is positive, the highest first.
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

// BringForward moves the lines at the chosen places to the front, in that order. It does so by
// swapping each leading place, in turn, with the partner that it returns.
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
