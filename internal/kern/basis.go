package kern

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Basis is the functions k(·, xᵢ), one for each of its own copy of the rows.
// It is immutable.
type Basis struct {
	Kernel Kernel
	Cols   int // that new rows must have

	blocks gram.Kernel
	points *gram.Points
}

// NewBasis checks its arguments, and that the rows fit in memory along with the
// given bytes of work, before it copies them.
func NewBasis(ctx context.Context, k Kernel, name string, x mat.Matrix, work float64) (*Basis, error) {
	n, d, err := input.Dims(name, x)
	if err != nil {
		return nil, err
	}
	b, err := emptyBasis(k, d)
	if err != nil {
		return nil, err
	}
	if err := par.Claim(ctx, fmt.Sprintf("a kernel on %d rows", n), b.bytes(n)+work); err != nil {
		return nil, err
	}
	rows, err := input.Own(ctx, name, x)
	if err != nil {
		return nil, err
	}
	return b.on(ctx, name, rows)
}

// BasisOf takes over rows that are finite. Rows of no columns stand for those of
// a precomputed kernel.
func BasisOf(ctx context.Context, k Kernel, name string, rows tile.Dense) (*Basis, error) {
	b, err := BareBasis(k, rows)
	if err != nil || rows.Cols == 0 {
		return b, err
	}
	if k.Width() > 0 { // features may take far more than the rows and weights that give them
		if err := par.ClaimDefault("the features of "+name, b.Bytes()); err != nil {
			return nil, err
		}
	}
	return b.on(ctx, name, rows)
}

// BareBasis is BasisOf for a fit that predicts by features alone.
func BareBasis(k Kernel, rows tile.Dense) (*Basis, error) {
	if rows.Cols == 0 {
		return &Basis{Kernel: k, Cols: rows.Rows, blocks: gram.Precomputed{}, points: &gram.Points{Rows: rows}}, nil
	}
	b, err := emptyBasis(k, rows.Cols)
	b.points = &gram.Points{Rows: rows}
	return input.OrNil(&b, err)
}

func emptyBasis(k Kernel, d int) (Basis, error) {
	if err := k.Check(d); err != nil {
		return Basis{}, err
	}
	return Basis{Kernel: k, Cols: d, blocks: k.Kind.blocks(k, d)}, nil
}

// on returns the basis of the same kernel on other rows.
func (b Basis) on(ctx context.Context, name string, rows tile.Dense) (*Basis, error) {
	b.points = &gram.Points{Rows: rows, Name: name}
	return input.OrNil(&b, b.blocks.Prepare(ctx, b.points, nil))
}

// Rows returns the rows, which must not be changed.
func (b *Basis) Rows() tile.Dense { return b.points.Rows }

// Size returns the number of rows.
func (b *Basis) Size() int { return b.points.Rows.Rows }

// Bytes bounds the memory that the basis holds.
func (b *Basis) Bytes() float64 { return b.bytes(b.Size()) }

// BasisBytes is Bytes for a basis of n rows and d columns that is still to be made.
func (k Kernel) BasisBytes(n, d int) float64 {
	return (&Basis{Cols: d, blocks: k.Kind.blocks(k, d)}).bytes(n)
}

// bytes bounds the size of n prepared rows.
func (b *Basis) bytes(n int) float64 {
	return float64(1+b.blocks.Copies()) * (par.MatrixBytes(n, b.Cols) + par.MatrixBytes(n, 2))
}

// Gram returns the kernel's values between the rows.
func (b *Basis) Gram() tile.Source { return gram.Matrix(b.blocks, b.points, b.points) }

// Fused is Gram for a matrix that is never stored, and often applied to so many targets.
func (b *Basis) Fused(targets int) tile.Source { return gram.Fused(b.blocks, b.points, targets) }

// Points returns the rows if the kernel falls with the distance between them.
func (b *Basis) Points() tile.Dense {
	if _, radial := b.blocks.(gram.Distance); radial {
		return b.Rows()
	}
	return tile.Dense{}
}

// Coordinates returns the rows, or no columns of them if they are precomputed values.
func (b *Basis) Coordinates() tile.Dense { return b.ForPrediction().Rows() }

// Remedy returns what the rows' units suggest where rounding spoils a fit. A kernel that needs
// a trend has no scale to set right.
func (b *Basis) Remedy() string {
	if b.Kernel.NeedsTrend() {
		return ""
	}
	return evidence.Remedy(b.Coordinates(), b.Points().Rows > 0)
}

// Advise adds the Remedy to an ErrNoConvergence.
func (b *Basis) Advise(err error) error {
	if !errors.Is(err, errs.ErrNoConvergence) {
		return err
	}
	return fmt.Errorf("%w%s", err, b.Remedy())
}

// ForPrediction drops what new rows do not need: a precomputed Gram matrix, or the
// rows' random features, in whose place a fit has weights.
func (b *Basis) ForPrediction() *Basis {
	bare := *b
	switch {
	case b.Kernel.Kind == Precomputed:
		bare.points = &gram.Points{Rows: tile.New[float64](b.Size(), 0)}
	case b.Kernel.Width() > 0:
		bare.points = &gram.Points{Rows: b.Rows()}
	}
	return &bare
}

// Subset keeps some rows. Precomputed values come for all rows, so there it keeps all.
func (b *Basis) Subset(ctx context.Context, name string, rows []int) (*Basis, error) {
	if b.Kernel.Kind == Precomputed {
		return b.ForPrediction(), nil
	}
	return b.on(ctx, name, b.Rows().Gather(rows))
}

// Restrict is Subset for a fit, which needs a precomputed matrix cut down too.
func (b *Basis) Restrict(ctx context.Context, rows []int) (*Basis, error) {
	kept := b.Rows().Gather(rows)
	if b.Kernel.Kind == Precomputed {
		return BasisOf(ctx, b.Kernel, b.points.Name, kept.Transposed().Gather(rows).Transposed())
	}
	return b.on(ctx, b.points.Name, kept)
}

// Symmetric returns every entry of a symmetric source.
func Symmetric(ctx context.Context, s tile.Source) (*mat.SymDense, error) {
	g := tile.New[float64](s.Rows, s.Cols)
	return input.OrNil(mat.NewSymDense(g.Rows, g.Data), s.Fill(ctx, "Gram matrix", g))
}
