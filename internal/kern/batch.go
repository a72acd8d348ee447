package kern

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Span is a list of functions of a row: a Basis, or a kernel's Features.
type Span interface {
	// columns is the length of a row.
	columns() int
	// bytes bounds what values needs for n rows.
	bytes(n int) float64
	// values has a row for each of the batch, and a column for each function.
	values(ctx context.Context, batch *gram.Points) (tile.Source, error)
}

func (b *Basis) columns() int { return b.Cols }

func (b *Basis) values(ctx context.Context, batch *gram.Points) (tile.Source, error) {
	err := b.blocks.Prepare(ctx, batch, b.points)
	return gram.Matrix(b.blocks, batch, b.points), err
}

// A Pass makes a row of results from each new row, a batch at a time.
type Pass struct {
	Stage string // for progress reports
	Cols  int    // of the result
	Work  int    // the floats that Fill needs for each row
	// Fill sets a batch's results from the values of the span's functions.
	Fill func(ctx context.Context, dst tile.Dense, values tile.Source) error
}

// Over checks the shape of x, and that there is memory for the result and for a
// batch, and then makes the pass.
func (pass Pass) Over(ctx context.Context, s Span, x mat.Matrix) (tile.Dense, error) {
	total, err := input.RequireCols("x", x, s.columns())
	if err != nil {
		return tile.Dense{}, err
	}
	count := min(total, batchRows(s.bytes(1)+par.MatrixBytes(1, pass.Work)))
	bytes := par.MatrixBytes(total, pass.Cols) + s.bytes(count) + par.MatrixBytes(count, pass.Work)
	if err := par.Claim(ctx, fmt.Sprintf("a result for %d rows", total), bytes); err != nil {
		return tile.Dense{}, err
	}
	result := tile.New[float64](total, pass.Cols)
	for first := 0; first < total; first += count {
		rows, err := input.BorrowRows(ctx, "x", x, first, count)
		if err != nil {
			return tile.Dense{}, err
		}
		values, err := s.values(ctx, &gram.Points{Rows: rows, Name: "x", First: first})
		if err != nil {
			return tile.Dense{}, err
		}
		if err := pass.Fill(par.Quiet(ctx), result.RowRange(first, count), values); err != nil {
			return tile.Dense{}, err
		}
		par.Report(ctx, pass.Stage, first+rows.Rows, total)
	}
	return result, nil
}

// batchRows returns how many new rows to take at once. It ignores the memory
// limit, on which no result may depend.
func batchRows(bytesEach float64) int {
	const batchBytes, least, most = 16 << 20, 48, 20 * 192
	fit := int(batchBytes / bytesEach)
	if fit >= 192 {
		return min(fit/192*192, most)
	}
	return least
}

// Cross returns the kernel's values between each row of x and each of the basis.
func (b *Basis) Cross(ctx context.Context, x mat.Matrix) (tile.Dense, error) {
	return Pass{Stage: "Gram matrix", Cols: b.Size(), Fill: fillValues}.Over(ctx, b, x)
}

func fillValues(ctx context.Context, dst tile.Dense, values tile.Source) error {
	return values.Fill(ctx, "", dst)
}

// Combine evaluates, at each row of x, the combinations of a span whose
// coefficients are the rows of coef.
func Combine(ctx context.Context, s Span, coef tile.Dense, x mat.Matrix) (tile.Dense, error) {
	var sums tile.Dense
	fill := func(ctx context.Context, dst tile.Dense, values tile.Source) error {
		err := values.Apply(ctx, "", sums.Reshape(coef.Rows, values.Rows).Zero(), coef)
		dst.CopyTransposed(sums)
		return err
	}
	result, err := Pass{Stage: "predict", Cols: coef.Rows, Work: coef.Rows, Fill: fill}.Over(ctx, s, x)
	if err != nil {
		return tile.Dense{}, err
	}
	return result, input.FiniteResult("the prediction", result)
}
