package kern

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// A Span is a list of functions of a row: a Basis, or a kernel's Features.
type Span interface {
	entrance() Entrance
	// bytes bounds what values needs for n rows.
	bytes(n int) float64
	// batchRows returns how many new rows to take at once, if each needs work floats of extra space.
	batchRows(work int) int
	// values returns a matrix with a row for each row of the batch, and a column for each function.
	values(ctx context.Context, batch *gram.Points) (tile.Source, error)
	// combine sets each row of dst, which is zero, to a combination of the functions at the rows of the batch.
	combine(ctx context.Context, dst tile.Dense, batch Batch, coef tile.Dense) error
	// gradient sets dst to the gradient of a combination of the functions, at each row of the batch.
	gradient(ctx context.Context, dst tile.Dense, batch Batch, coef []float64) error
}

func (b *Basis) values(ctx context.Context, batch *gram.Points) (tile.Source, error) {
	err := b.blocks.Prepare(ctx, batch, b.points)
	return gram.Matrix(b.blocks, batch, b.points), err
}

func (b *Basis) batchRows(work int) int    { return batchRows(b.bytes(1) + par.MatrixBytes(1, work)) }
func (f *Features) batchRows(work int) int { return batchRows(f.bytes(1) + par.MatrixBytes(1, work)) }

func (Entrance) combine(ctx context.Context, dst tile.Dense, batch Batch, coef tile.Dense) error {
	return batch.Values.Apply(ctx, "", dst, coef)
}

// A Pass computes one row of results for each new row, a batch at a time.
type Pass struct {
	Stage string // for progress reports
	Cols  int    // of the result
	Work  int    // the floats that Fill needs for each row
	// Fill sets a batch's results.
	Fill func(ctx context.Context, dst tile.Dense, batch Batch) error
}

// A Batch is some new rows, with the values of a span's functions there.
type Batch struct {
	*gram.Points
	Given  tile.Dense // the caller's rows, before the kernel's maps
	Values tile.Source
}

// Diagonal returns k(x,x) at each row of a batch that was made for the basis.
func (b *Basis) Diagonal(ctx context.Context, batch Batch) ([]float64, error) {
	return gram.Matrix(b.blocks, batch.Points, batch.Points).Diagonal(ctx)
}

// Over runs the pass on the rows of x. It first checks the shape of x, and that there is memory for the
// result and for one batch.
func (pass Pass) Over(ctx context.Context, s Span, x mat.Matrix) (tile.Dense, error) {
	total, err := input.RequireCols("x", x, s.entrance().Cols)
	if err != nil {
		return tile.Dense{}, err
	}
	count := min(total, s.batchRows(pass.Work))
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
		batch := Batch{Given: rows}
		if batch.Points, err = s.entrance().admit(ctx, rows, "x", first); err == nil {
			batch.Values, err = s.values(ctx, batch.Points)
		}
		if err != nil {
			return tile.Dense{}, err
		}
		if err := pass.Fill(par.Quiet(ctx), result.RowRange(first, count), batch); err != nil {
			return tile.Dense{}, err
		}
		par.Report(ctx, pass.Stage, first+rows.Rows, total)
	}
	return result, nil
}

// batchRows returns how many new rows to take at once. It ignores the memory limit, because the batch size
// affects rounding and results must not depend on that limit.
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

func fillValues(ctx context.Context, dst tile.Dense, batch Batch) error {
	return batch.Values.Fill(ctx, "", dst)
}

// Combine evaluates, at each row of x, the combinations of a span whose
// coefficients are the rows of coef, each plus its trend if there is one.
func Combine(ctx context.Context, s Span, coef tile.Dense, added trend.Fit, x mat.Matrix) (tile.Dense, error) {
	var sums tile.Dense
	fill := func(ctx context.Context, dst tile.Dense, batch Batch) error {
		err := s.combine(ctx, sums.Reshape(coef.Rows, dst.Rows).Zero(), batch, coef)
		if err == nil && added.Polynomials != nil {
			err = tile.Mul(ctx, sums, 1, added.Coef, added.At(batch.Given))
		}
		dst.CopyTransposed(sums)
		return err
	}
	pass := Pass{Stage: "predict", Cols: coef.Rows, Work: coef.Rows + 3*added.Coef.Cols, Fill: fill}
	result, err := pass.Over(ctx, s, x)
	if err != nil {
		return tile.Dense{}, err
	}
	return result, input.FiniteResult("the prediction", result)
}
