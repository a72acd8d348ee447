package learn

import (
	"cmp"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A model is calibrated by leaving out one row at a time, so each row must be one independent draw.
// This file decides what counts as one.

// countRows sorts the rows, whose first cols columns are x and whose others are y. It returns those
// that count as draws, with their weights.
func countRows(both tile.Dense, cols int, weights []float64, areLabels bool) (rows []int, totals []float64) {
	var groups [][]int
	order := both.SortedRows()
	for first, at := 0, 1; at <= len(order); at++ {
		if at == len(order) || !slices.Equal(both.Row(order[at]), both.Row(order[first])) {
			slices.SortFunc(order[first:at], func(i, j int) int { return cmp.Compare(weights[i], weights[j]) })
			groups, first = append(groups, order[first:at]), at
		}
	}
	switch {
	case len(groups) < len(order):
		return mergeCopies(both, groups, weights)
	case areLabels:
		return splitCounts(both.ColRange(0, cols), order, weights)
	}
	return order, tile.Gather(make([]float64, len(order)), weights, order)
}

// mergeCopies keeps one of each group of copies, with their total weight. Copies would pass for proof
// that there is no noise, and would predict each other when one is left out.
//
// But equal rows are no copies if chance explains them, as it does where the columns take few values,
// or if most rows have many equals. New rows will then repeat the old ones too.
func mergeCopies(both tile.Dense, groups [][]int, weights []float64) (rows []int, totals []float64) {
	const unlikely, manyEquals = 0.05, 5
	// chances has the number of rows that would equal each by chance, if the columns were independent.
	chances := vec.Filled(len(groups), float64(len(groups)))
	for j := range both.Cols {
		counts := map[float64]float64{}
		for _, group := range groups {
			counts[both.Row(group[0])[j]]++
		}
		for g, group := range groups {
			chances[g] *= counts[both.Row(group[0])[j]] / float64(len(groups))
		}
	}
	mayMerge := len(groups) >= fewestRows && manyEquals*len(groups) > both.Rows
	for g, group := range groups {
		for at, i := range group {
			if at == 0 || !mayMerge || chances[g] >= unlikely {
				rows, totals = append(rows, i), append(totals, 0)
			}
			totals[len(totals)-1] += weights[i]
		}
	}
	return rows, totals
}

// splitCounts is for a table of counts, which has one row for each x and label. If such a row were
// left out whole, only the other labels would be left at its x. So it is split into a few rows, each
// about as heavy as the table's lightest. The table stays small, or at most doubles.
func splitCounts(x tile.Dense, order []int, weights []float64) (rows []int, totals []float64) {
	lightest, most := slices.Min(weights), float64(min(max(fewRows/len(order), 2), 16))
	for at, i := range order {
		hasTwin := func(at int) bool { return 0 <= at && at < len(order) && slices.Equal(x.Row(i), x.Row(order[at])) }
		parts := 1.0
		if (hasTwin(at-1) || hasTwin(at+1)) && !isInfinite(weights[i]) {
			parts = min(math.Round(weights[i]/lightest), most)
		}
		for range int(parts) {
			rows, totals = append(rows, i), append(totals, weights[i]/parts)
		}
	}
	return rows, totals
}
