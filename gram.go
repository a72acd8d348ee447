package minnorm

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// Gram returns the matrix of k(xᵢ, xⱼ) over the rows of x.
func Gram(ctx context.Context, k Kernel, x mat.Matrix) (*mat.SymDense, error) {
	b, err := newBasis(ctx, k, "x", x, func(n int) float64 { return floatBytes(n, n) })
	if err != nil {
		return nil, err
	}
	return symmetricFrom(ctx, b.gram())
}

func symmetricFrom(ctx context.Context, s tile.Source) (*mat.SymDense, error) {
	g := tile.New[float64](s.Rows, s.Cols)
	if err := s.Fill(ctx, "Gram matrix", g); err != nil {
		return nil, err
	}
	return mat.NewSymDense(g.Rows, g.Data), nil
}

// CrossGram returns the matrix of k(xᵢ, zⱼ), with a row for each row of x and
// a column for each row of z.
func CrossGram(ctx context.Context, k Kernel, x, z mat.Matrix) (*mat.Dense, error) {
	rows, _, err := dims("x", x)
	if err != nil {
		return nil, err
	}
	b, err := newBasis(ctx, k, "z", z, func(n int) float64 { return floatBytes(rows, n) })
	if err != nil {
		return nil, err
	}
	if _, err := b.admit(ctx, x, b.size(), 0); err != nil {
		return nil, err
	}
	g := tile.New[float64](rows, b.size())
	err = b.eachBatch(ctx, "Gram matrix", x, 0, func(ctx context.Context, first int, values tile.Source) error {
		return values.Fill(ctx, "", g.RowRange(first, values.Rows))
	})
	if err != nil {
		return nil, err
	}
	return adopt(g), nil
}

// A basis is the functions k(·, xᵢ), one for each of its own copy of the rows.
type basis struct {
	plan
	points *gram.Points
}

// newBasis checks its arguments, and that n rows fit in memory along with
// work(n) bytes, before it copies them.
func newBasis(ctx context.Context, k Kernel, name string, x mat.Matrix, work func(n int) float64) (basis, error) {
	n, d, err := dims(name, x)
	if err != nil {
		return basis{}, err
	}
	p, err := newPlan(k, d)
	if err != nil {
		return basis{}, err
	}
	if err := par.Claim(ctx, fmt.Sprintf("a kernel on %d rows", n), p.bytes(n)+work(n)); err != nil {
		return basis{}, err
	}
	rows, err := own(name, x)
	if err != nil {
		return basis{}, err
	}
	points, err := p.reference(name, rows)
	return basis{p, points}, err
}

func (b basis) size() int { return b.points.Rows.Rows }

func (b basis) gram() tile.Source { return gram.Matrix(b.blocks, b.points, b.points) }

// forPrediction drops a precomputed Gram matrix, which new rows do not need.
func (b basis) forPrediction() basis {
	if b.precomputed() {
		b.points = &gram.Points{Rows: tile.New[float64](b.size(), 0)}
	}
	return b
}

// batchRows returns how many new rows to take at once, if each needs work
// floats. It ignores the memory limit, on which no result may depend.
func (b basis) batchRows(work int) int {
	const batchBytes, least, most = 16 << 20, 48, 20 * 192
	fit := int(batchBytes / (b.bytes(1) + floatBytes(1, work)))
	if fit >= 192 {
		return min(fit/192*192, most)
	}
	return least
}

// admit checks the shape of new rows, and that there is memory for a result
// with the given columns, and for a batch. It returns the number of rows.
func (b basis) admit(ctx context.Context, x mat.Matrix, cols, work int) (int, error) {
	if b.points == nil {
		return 0, errZeroValue
	}
	rows, err := requireCols("x", x, b.d)
	if err != nil {
		return 0, err
	}
	batch := min(rows, b.batchRows(work))
	bytes := floatBytes(rows, cols) + b.bytes(batch) + floatBytes(batch, work)
	return rows, par.Claim(ctx, fmt.Sprintf("a result for %d rows", rows), bytes)
}

var errZeroValue = fmt.Errorf("%w: the receiver is a zero value; get one from its constructor", ErrArgument)

// eachBatch visits the kernel's values between the basis and batches of new rows.
func (b basis) eachBatch(ctx context.Context, stage string, x mat.Matrix, work int, visit func(ctx context.Context, first int, values tile.Source) error) error {
	total, _ := x.Dims()
	for first, count := 0, b.batchRows(work); first < total; first += count {
		rows, err := borrowRows("x", x, first, count)
		if err != nil {
			return err
		}
		batch := &gram.Points{Rows: rows, Name: "x", First: first}
		if err := b.blocks.Prepare(batch, b.points); err != nil {
			return err
		}
		if err := visit(par.Quiet(ctx), first, gram.Matrix(b.blocks, batch, b.points)); err != nil {
			return err
		}
		par.Report(ctx, stage, first+rows.Rows, total)
	}
	return nil
}

// combine evaluates, at each row of x, the combinations of the basis whose
// coefficients are the rows of coef.
func (b basis) combine(ctx context.Context, coef tile.Dense, x mat.Matrix) (tile.Dense, error) {
	rows, err := b.admit(ctx, x, coef.Rows, coef.Rows)
	if err != nil {
		return tile.Dense{}, err
	}
	result := tile.New[float64](rows, coef.Rows)
	var sums tile.Dense
	err = b.eachBatch(ctx, "predict", x, coef.Rows, func(ctx context.Context, first int, values tile.Source) error {
		err := values.Apply(ctx, "", sums.Reshape(coef.Rows, values.Rows).Zero(), coef)
		result.RowRange(first, values.Rows).CopyTransposed(sums)
		return err
	})
	if err != nil {
		return tile.Dense{}, err
	}
	return result, finiteResult("the prediction", result)
}
