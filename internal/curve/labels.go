package curve

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
)

// labels is the classes that targets stand for. The zero value is for targets that are none.
type labels struct {
	classes   []int   // of each row
	count     int     // of classes
	threshold float64 // between the two of a single column
}

// newLabels knows ones among zeros, or among minus ones: any number in a single column,
// and otherwise one in each row.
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

// misses reports whether scores misclassify a row. A tie of two classes does.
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
