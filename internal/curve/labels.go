package curve

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
)

// labels holds the classes that the targets encode. The zero value means that the targets are not labels.
type labels struct {
	classes   []int   // the class of each row
	count     int     // the number of classes
	threshold float64 // the decision threshold, if y has a single column
}

// newLabels recognises targets coded as 0/1 or as ±1. A single column codes two classes. Several columns must
// be one-hot, with exactly one 1 in each row.
func newLabels(y tile.Dense) labels {
	off := floats.Min(y.Data)
	if off != 0 && off != -1 {
		return labels{}
	}
	l := labels{classes: make([]int, y.Rows), count: max(y.Cols, 2), threshold: (1 + off) / 2}
	for i := range l.classes {
		row := y.Row(i)
		l.classes[i] = slices.Index(row, 1)
		others := floats.Count(func(v float64) bool { return v != off }, row)
		if others != min(l.classes[i]+1, 1) || others == 0 && y.Cols > 1 {
			return labels{}
		}
	}
	return l
}

// misses reports whether scores misclassify a row. A single score exactly at the threshold counts as an
// error.
func (l labels) misses(row int, scores []float64) bool {
	switch {
	case l.count == 0:
		return false
	case len(scores) > 1:
		return floats.MaxIdx(scores) != l.classes[row]
	case l.classes[row] == 0:
		return scores[0] <= l.threshold
	}
	return scores[0] >= l.threshold
}
