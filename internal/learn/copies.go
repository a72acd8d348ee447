package learn

import (
	"cmp"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A model is calibrated by leaving out one row at a time, so each row must be one independent observation.
// This file merges duplicated rows, and splits rows that stand for several observations.

// countRows returns the rows that count as independent observations, in sorted order, with their weights. The
// first cols columns of both hold x, and the others hold y. It may change the identifiers of repeated records.
func countRows(both tile.Dense, cols int, weights []float64, areLabels bool) (rows []int, totals []float64) {
	groups := groupEqualRows(both)
	if equaliseIdentifiers(both, cols, groups) {
		groups = groupEqualRows(both)
	}
	for _, group := range groups {
		slices.SortFunc(group, func(i, j int) int { return cmp.Compare(weights[i], weights[j]) })
	}
	order := slices.Concat(groups...)
	switch {
	case len(groups) < len(order):
		return mergeCopies(both, groups, weights)
	case areLabels:
		return splitCounts(both.ColRange(0, cols), order, weights)
	}
	return order, tile.Gather(make([]float64, len(order)), weights, order)
}

// groupEqualRows returns the numbers of the rows in sorted order, in groups of identical rows.
func groupEqualRows(m tile.Dense) (groups [][]int) {
	order := m.SortedRows()
	for first, at := 0, 1; at <= len(order); at++ {
		if at == len(order) || !slices.Equal(m.Row(order[at]), m.Row(order[first])) {
			groups, first = append(groups, order[first:at]), at
		}
	}
	return groups
}

// valueCounts returns the number of groups that have each value in column j.
func valueCounts(m tile.Dense, groups [][]int, j int) map[float64]float64 {
	counts := map[float64]float64{}
	for _, group := range groups {
		counts[m.Row(group[0])[j]]++
	}
	return counts
}

// expectedCopies returns, for each group of identical rows, the expected number of rows that would equal it
// if the columns were independent.
func expectedCopies(m tile.Dense, groups [][]int) []float64 {
	expected := vec.Filled(len(groups), float64(len(groups)))
	for j := range m.Cols {
		counts := valueCounts(m, groups, j)
		for g, group := range groups {
			expected[g] *= counts[m.Row(group[0])[j]] / float64(len(groups))
		}
	}
	return expected
}

// mayMerge reports whether a table may be reduced to one row from each group of equal rows. It may not if too
// few rows would be left, or if most rows occur many times, since new rows will then repeat them too.
func mayMerge(groups, rows int) bool {
	const manyEquals = 5
	return groups >= fewestRows && manyEquals*groups > rows
}

// mergeCopies keeps one row from each group of identical rows, and gives it the group's total weight.
// Otherwise the likelihood would take duplicates as evidence that there is no noise, and a row that is left
// out would be predicted by its own duplicate.
//
// Identical rows are not merged if chance explains them, as when the columns take few values, or if most rows
// occur many times. In those cases new rows will repeat the training rows too.
func mergeCopies(both tile.Dense, groups [][]int, weights []float64) (rows []int, totals []float64) {
	const unlikely = 0.05
	chances, merging := expectedCopies(both, groups), mayMerge(len(groups), both.Rows)
	for g, group := range groups {
		for at, i := range group {
			if at == 0 || !merging || chances[g] >= unlikely {
				rows, totals = append(rows, i), append(totals, 0)
			}
			totals[len(totals)-1] += weights[i]
		}
	}
	return rows, totals
}

// splitCounts handles a frequency table, which has one weighted row for each pair of x and label. If such a
// row were left out whole, only the other labels would remain at its x. So it is split into a few rows, each
// with about the smallest weight in the table. The number of parts is limited so that the table stays within
// fewRows rows, or at most doubles.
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
