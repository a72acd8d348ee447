package learn

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A table is the rows that a model learns from. They are complete, and in dictionary order, so the
// order in which they were given does not matter.
type table struct {
	gaps    Gaps
	x, y    tile.Dense
	weights []float64 // whose median is 1
	held    float64   // the bytes that it takes, with the copies that learning makes
}

const fewestRows = 3

// copies bounds how many of a table are held at once.
const copies = 3

// claimTable claims the memory for x with so many targets.
func claimTable(ctx context.Context, x mat.Matrix, targets int) error {
	n, d := x.Dims()
	bytes := input.BorrowBytes(x) + copies*par.MatrixBytes(n, d+targets+2)
	return par.Claim(ctx, fmt.Sprintf("a table of %d rows and %d targets", n, targets), bytes)
}

// readTable reads x and the weights, after claimTable. setTargets writes one row of y.
func readTable(
	ctx context.Context, x mat.Matrix, weights mat.Vector, targets int, setTargets func(dst []float64, row int),
) (t table, err error) {
	n, _ := x.Dims()
	w, err := input.ReadWeighting(weights, n, false)
	if err != nil {
		return table{}, err
	}
	if w.Size() < fewestRows {
		return table{}, fmt.Errorf("%w: there are %d rows with a positive weight, and learning a kernel needs %d",
			errs.ErrShape, w.Size(), fewestRows)
	}
	given, err := input.BorrowWithGaps(ctx, "x", x)
	if err != nil {
		return table{}, err
	}
	kept := make([]int, w.Size())
	for i := range kept {
		kept[i] = w.Place(i)
	}
	t.gaps = findGaps(given, kept)
	width := t.gaps.width()
	t.held = copies * par.MatrixBytes(len(kept), width+targets+2)
	if err := par.Grow(ctx, "a table with its marks of missing values", input.BorrowBytes(x)+t.held); err != nil {
		return table{}, err
	}
	both := tile.New[float64](len(kept), width+targets)
	err = input.EachRow(ctx, both, func(i int) error {
		t.gaps.complete(both.Row(i), given.Row(kept[i]))
		setTargets(both.Row(i)[width:], kept[i])
		return nil
	})
	if err != nil {
		return table{}, err
	}
	var rows []int
	rows, t.weights = mergeCopies(both, width, relativeWeights(w))
	t.x, t.y = both.ColRange(0, width).Gather(rows), both.ColRange(width, targets).Gather(rows)
	t.gaps.fillWithMedians(t.x)
	floats.Scale(1/median(t.weights), t.weights)
	return t, ctx.Err()
}

// relativeWeights returns the weights over the median finite one. They are kept within a range
// beyond which a row is ignored, or is fitted as closely as any can be.
func relativeWeights(w input.Weighting) []float64 {
	const widest = 1e12
	roots, unit := vec.Generate(w.Size(), w.Root), math.MaxFloat64
	finite := slices.DeleteFunc(slices.Clone(roots), func(v float64) bool { return math.IsInf(v, 1) })
	if len(finite) > 0 {
		unit = median(finite)
	}
	return vec.Map(roots, func(root float64) float64 { return min(max(root/unit*(root/unit), 1/widest), widest) })
}

func median(v []float64) float64 { return slices.Sorted(slices.Values(v))[len(v)/2] }

// mergeCopies sorts the rows, and keeps one of each set of copies, with their total weight. Copies
// would pass for proof that there is no noise, and would predict each other when one is left out.
//
// But equal rows are no copies if chance explains them, as it does where the first cols columns take
// few values, or if most rows have many equals. New rows will then repeat the old ones too.
func mergeCopies(both tile.Dense, cols int, weights []float64) (rows []int, totals []float64) {
	const unlikely, manyEquals = 0.01, 5
	var groups [][]int
	order := both.SortedRows()
	for first, at := 0, 1; at <= len(order); at++ {
		if at == len(order) || !slices.Equal(both.Row(order[at]), both.Row(order[first])) {
			groups, first = append(groups, order[first:at]), at
		}
	}
	// chances has the number of rows that would equal each by chance, if the columns were independent.
	chances := vec.Filled(len(groups), float64(len(groups)))
	for j := 0; j < cols && len(groups) < len(order); j++ {
		counts := map[float64]float64{}
		for _, group := range groups {
			counts[both.Row(group[0])[j]]++
		}
		for g, group := range groups {
			chances[g] *= (counts[both.Row(group[0])[j]] - 1) / float64(len(groups)-1)
		}
	}
	mayMerge := len(groups) >= fewestRows && manyEquals*len(groups) > len(order)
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

// shares returns what each of the rows counts for in a calibration. A row that is pinned by a huge
// weight must not be the only one that counts.
func (t table) shares(rows []int) []float64 {
	const most = 100
	shares := vec.Map(rows, func(i int) float64 { return min(t.weights[i], most) })
	floats.Scale(float64(len(rows))/floats.Sum(shares), shares)
	return shares
}
