package learn

import (
	"cmp"
	"slices"

	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A record that was entered twice often gets a new serial number or time of entry. Its two rows are then not
// identical, but they mislead the likelihood and the calibration just as identical rows do. This file finds
// such records.

// mostIdentifiers is the number of columns in which two entries of one record may differ.
const mostIdentifiers = 3

// equaliseIdentifiers makes the entries of each repeated record identical, and reports whether it found any.
// The first cols columns of both hold x, and distinct lists its groups of identical rows.
//
// An identifier has nearly as many values as there are rows. Repeated records leave every other column with
// fewer, so the identifiers are the columns with the most values.
func equaliseIdentifiers(both tile.Dense, cols int, distinct [][]int) bool {
	// An identifier has at least this many values for each distinct row. It is below 1 since timestamps may tie.
	const leastShare = 0.9
	values, ranked := make([]int, cols), vec.Indices(cols)
	for j := range cols {
		values[j] = len(valueCounts(both, distinct, j))
	}
	slices.SortStableFunc(ranked, func(i, j int) int { return cmp.Compare(values[j], values[i]) })
	for count := 1; count <= min(mostIdentifiers, cols-1); count++ {
		if float64(values[ranked[count-1]]) < leastShare*float64(len(distinct)) {
			break
		}
		if values[ranked[count]] == len(distinct) {
			continue // this column alone tells all the rows apart
		}
		records := repeatedRecords(both, cols, distinct, ranked[:count])
		for r, entries := range records {
			// Always keeping the first entry would bias a time of entry towards the past.
			kept := both.Row(entries[r%len(entries)])
			for _, i := range entries {
				copy(both.Row(i), kept)
			}
		}
		if len(records) > 0 {
			return true
		}
	}
	return false
}

// repeatedRecords returns the groups of rows that are equal outside the identifiers, targets included. It
// returns none unless there are far more of them than chance explains. It also returns none if rows that are equal
// in the rest of x often have different targets, as in a panel of repeated measurements.
func repeatedRecords(both tile.Dense, cols int, distinct [][]int, identifiers []int) (records [][]int) {
	const (
		unlikely        = 0.01 // a row is considered only if chance would give it fewer copies than this
		overChance      = 5    // the repeated records must be this many times those that chance would give
		mostDisagreeing = 0.1  // the repeats with a different target, as a share of the repeated records
	)
	rest := tile.New[float64](len(distinct), both.Cols)
	for g, group := range distinct {
		copy(rest.Row(g), both.Row(group[0]))
		for _, j := range identifiers {
			rest.Row(g)[j] = 0
		}
	}
	groups := groupEqualRows(rest)
	sharesX := func(g, h int) bool {
		return 0 <= h && h < len(groups) && slices.Equal(rest.Row(groups[g][0])[:cols], rest.Row(groups[h][0])[:cols])
	}
	var byChance, disagreeing float64
	for g, expected := range expectedCopies(rest, groups) {
		if expected >= unlikely {
			continue
		}
		byChance += expected / 2 // each pair is counted from both of its rows
		switch {
		case sharesX(g, g-1):
			disagreeing++
		case len(groups[g]) > 1 && !sharesX(g, g+1):
			slices.Sort(groups[g]) // into the order of distinct, which does not depend on the caller's
			var entries []int
			for _, at := range groups[g] {
				entries = append(entries, distinct[at]...)
			}
			records = append(records, entries)
		}
	}
	found := float64(len(records))
	if !mayMerge(len(groups), rest.Rows) || found <= overChance*byChance || disagreeing > mostDisagreeing*found {
		return nil
	}
	return records
}
