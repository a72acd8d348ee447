package kern

import (
	"context"
	"math"
	"slices"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/tile"
)

// monomials are the features of a polynomial kernel, up to its degree and in package
// poly's order.
type monomials struct {
	degree, cols int
	angular      bool
	basis        *poly.Basis
	powers       *poly.Family
}

// monomials returns nil for any other kernel, or if they are too many. A saved fit
// relies on these limits never falling.
func (b *Basis) monomials() Features {
	const few, fewEntries, highestDegree = 4096, 1 << 22, 64
	if b.Kernel.Kind.polynomial == nil {
		return nil
	}
	coef := slices.Clone(b.Kernel.Kind.polynomial(b.Kernel))
	for len(coef) > 1 && coef[len(coef)-1] == 0 {
		coef = coef[:len(coef)-1]
	}
	f := &monomials{degree: len(coef) - 1, cols: b.Cols, angular: b.Kernel.Kind.angular}
	if f.degree > highestDegree || slices.Min(coef) < 0 {
		return nil
	}
	count, ok := poly.Count(b.Cols, f.degree)
	if !ok || f.degree > 1 && count > max(few, fewEntries/max(b.Size(), panelRows)) {
		return nil
	}
	for i := range coef {
		if f.angular { // whose products are not divided by d
			coef[i] *= math.Pow(float64(b.Cols), float64(i))
		}
	}
	f.basis, f.powers = poly.NewBasis(b.Cols, coef), poly.Powers(f.degree)
	return f
}

// panelRows rows have their monomials computed together.
const panelRows = 64

func (f *monomials) Weights() []float64 { return f.basis.Weights }

func (f *monomials) count() int { return len(f.Weights()) }

func (f *monomials) Bytes(n int) float64 {
	return par.MatrixBytes(n+panelRows, f.count()+f.cols) + poly.BasisBytes*float64(f.count())
}

func (f *monomials) Problem(ctx context.Context, b *Basis) (qr.Problem, error) {
	coordinates, err := f.coordinates(ctx, b.points)
	if err != nil {
		return qr.Problem{}, err
	}
	origin := qr.Monomials{Rows: coordinates, Degree: f.degree, Weights: f.Weights()}
	x, err := f.of(ctx, coordinates)
	return qr.Problem{X: x, Weights: f.Weights(), Rounded: f.angular || f.degree > 1, Origin: origin}, err
}

// coordinates returns what the monomials are taken of.
func (f *monomials) coordinates(ctx context.Context, p *gram.Points) (tile.Dense, error) {
	if f.angular {
		return gram.Directions(ctx, *p)
	}
	return p.Rows, nil
}

// of returns the monomials of each row of coordinates.
func (f *monomials) of(ctx context.Context, coordinates tile.Dense) (tile.Dense, error) {
	rows := tile.New[float64](coordinates.Rows, f.count())
	var panel tile.Dense
	for first := 0; first < rows.Rows; first += panelRows {
		if err := ctx.Err(); err != nil {
			return tile.Dense{}, err
		}
		f.basis.Eval(&panel, coordinates.RowRange(first, panelRows), f.powers)
		rows.RowRange(first, panelRows).CopyTransposed(panel)
	}
	return rows, input.FiniteResult("a power of x", rows)
}

func (f *monomials) columns() int        { return f.cols }
func (f *monomials) bytes(n int) float64 { return f.Bytes(n) - f.Bytes(0) }

func (f *monomials) values(ctx context.Context, batch *gram.Points) (tile.Source, error) {
	coordinates, err := f.coordinates(ctx, batch)
	if err != nil {
		return tile.Source{}, err
	}
	rows, err := f.of(ctx, coordinates)
	return tile.Held(rows, false), err
}
