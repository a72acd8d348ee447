package kern

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/tile"
)

// Features are functions φ with k(x,z) = Σ wⱼ²·φⱼ(x)·φⱼ(z). They are immutable.
type Features interface {
	Span
	// Weights returns w, which must not be changed.
	Weights() []float64
	// Problem returns the features of a basis's rows.
	Problem(ctx context.Context, b *Basis) (qr.Problem, error)
	// Bytes bounds what Problem needs for n rows.
	Bytes(n int) float64
}

// Features returns the kernel's, or nil if it has none, or more than are worth a
// QR factorisation.
func (b *Basis) Features() Features {
	if b.Kernel.Width() > 0 {
		return newDrawn(b.Kernel.Layer.Random().Near(b.Rows()))
	}
	return b.monomials()
}

// drawn is random features.
type drawn struct {
	gram.Random
	ones []float64
}

func newDrawn(r gram.Random) drawn {
	return drawn{Random: r, ones: slices.Repeat([]float64{1}, r.Hidden.Rows)}
}

func (f drawn) Weights() []float64  { return f.ones }
func (f drawn) Bytes(int) float64   { return 0 } // the basis has them already
func (f drawn) columns() int        { return f.Hidden.Cols }
func (f drawn) bytes(n int) float64 { return par.MatrixBytes(n, f.Hidden.Rows+2*f.Hidden.Cols) }

func (f drawn) Problem(_ context.Context, b *Basis) (qr.Problem, error) {
	return qr.Problem{X: b.points.Coordinates(), Weights: f.ones, Rounded: true}, nil
}

func (f drawn) values(ctx context.Context, batch *gram.Points) (tile.Source, error) {
	rows, err := f.Features(ctx, batch)
	return tile.Held(rows, false), err
}

// FeaturesOf returns the random features of each row of x.
func (k Kernel) FeaturesOf(ctx context.Context, x mat.Matrix) (tile.Dense, error) {
	return Pass{Stage: "features", Cols: k.Width(), Fill: fillValues}.Over(ctx, newDrawn(k.Layer.Random()), x)
}
