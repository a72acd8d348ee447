package learn

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A table holds the training rows, with missing values imputed. The rows are sorted lexicographically, so the
// order in which they were given does not matter.
type table struct {
	gaps Gaps
	x, y tile.Dense
	weighting
	held float64 // the bytes of the table and of the copies that learning makes
}

const fewestRows = 3

// copies bounds the number of copies of a table that are in memory at once.
const copies = 3

// claimTable claims the memory for x and the given number of targets.
func claimTable(ctx context.Context, x mat.Matrix, targets int) error {
	n, d := x.Dims()
	bytes := input.BorrowBytes(x) + copies*par.MatrixBytes(n, d+targets+2)
	return par.Claim(ctx, fmt.Sprintf("a table of %d rows and %d targets", n, targets), bytes)
}

// readTable reads x, after claimTable. setTargets writes one row of y.
func readTable(
	ctx context.Context, x mat.Matrix, w input.Weighting, targets int, areLabels bool,
	setTargets func(dst []float64, row int),
) (t table, err error) {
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
	if err := par.Grow(ctx, "a table with its missing-value indicators", input.BorrowBytes(x)+t.held); err != nil {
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
	rows, totals := countRows(both, width, relativeWeights(w), areLabels)
	t.x, t.y = both.ColRange(0, width).Gather(rows), both.ColRange(width, targets).Gather(rows)
	t.gaps.fillWithMedians(t.x)
	t.weighting = newWeighting(totals)
	return t, ctx.Err()
}
