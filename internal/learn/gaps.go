package learn

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// Gaps describes how missing values are imputed. A missing value is replaced by its column's median, and each
// column that had missing values in training gets an extra 0/1 column that indicates them.
type Gaps struct {
	Cols    int       // the number of columns in the caller's rows
	Columns []int     // the columns that had a missing value in training, in increasing order
	Fills   []float64 // the imputed value for each of Columns
}

// findGaps finds the columns that have a missing value in the given rows. It leaves Fills zero.
func findGaps(x tile.Dense, rows []int) Gaps {
	g, missing := Gaps{Cols: x.Cols}, make([]bool, x.Cols)
	for _, i := range rows {
		for j, v := range x.Row(i) {
			missing[j] = missing[j] || math.IsNaN(v)
		}
	}
	for j := range missing {
		if missing[j] {
			g.Columns, g.Fills = append(g.Columns, j), append(g.Fills, 0)
		}
	}
	return g
}

func (g Gaps) width() int { return g.Cols + len(g.Columns) }

// complete copies row to dst, which must be zero, imputes its missing values and sets their indicators.
func (g Gaps) complete(dst, row []float64) {
	copy(dst, row)
	for at, j := range g.Columns {
		if math.IsNaN(row[j]) {
			dst[j], dst[g.Cols+at] = g.Fills[at], 1
		}
	}
}

// fillWithMedians sets Fills to the medians of the observed values in x, whose rows come from complete. It
// then writes those medians over the missing values in x.
func (g Gaps) fillWithMedians(x tile.Dense) {
	for at, j := range g.Columns {
		var present []float64
		for i := range x.Rows {
			if x.Row(i)[g.Cols+at] == 0 {
				present = append(present, x.Row(i)[j])
			}
		}
		if slices.Sort(present); present != nil {
			g.Fills[at] = present[len(present)/2]
		}
		for i := range x.Rows {
			if x.Row(i)[g.Cols+at] != 0 {
				x.Row(i)[j] = g.Fills[at]
			}
		}
	}
}

// read returns a copy of the caller's new rows, with missing values imputed and their indicators appended.
func (g Gaps) read(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	n, err := input.RequireCols("x", x, g.Cols)
	if err == nil {
		err = par.Claim(ctx, fmt.Sprintf("a copy of %d rows", n), input.BorrowBytes(x)+par.MatrixBytes(n, g.width()))
	}
	if err != nil {
		return nil, err
	}
	given, err := input.BorrowWithGaps(ctx, "x", x)
	if err != nil {
		return nil, err
	}
	rows := tile.New[float64](n, g.width())
	return input.Result(rows, input.EachRow(ctx, rows, func(i int) error {
		g.complete(rows.Row(i), given.Row(i))
		if j := slices.IndexFunc(rows.Row(i), math.IsNaN); j >= 0 {
			return fmt.Errorf("%w: x has NaN in row %d, column %d, and that column had no missing value in training; "+
				"fill it in, or include rows where it is missing in the training data", errs.ErrNotFinite, i, j)
		}
		return nil
	}))
}
