package kern

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// Features are finitely many functions φ with k(x,z) = Σ wⱼ²·φⱼ(x)·φⱼ(z). They are immutable.
type Features struct {
	Weights  []float64 // w
	Rounding float64   // the relative error of their computed values; 0 if they are exact

	Entrance
	// slopes sets dst to the gradient of a combination of the features, at some rows.
	slopes func(ctx context.Context, dst tile.Dense, p *gram.Points, weights []float64) error
	// at returns their values at some rows, and what they are powers of if they are monomials.
	at func(ctx context.Context, p *gram.Points) (tile.Dense, qr.Monomials, error)
}

// FeatureCount returns the number of the kernel's features on n rows of d columns. It is 0 if
// they are infinitely many, or more than are worth a QR factorisation. A saved fit relies on
// these limits never falling.
func (k Kernel) FeatureCount(n, d int) int {
	const few, fewEntries = 4096, 1 << 22
	d = k.Maps.Dims(d)
	count, ok := k.Layer.Hidden.Rows*(d+1), k.Kind == FiniteTangent
	if k.Kind == Trained {
		count, ok = k.Units().FeatureCount(), true
	}
	if coef := k.coefficients(); coef != nil {
		if count, ok = poly.Count(d, len(coef)-1); len(coef) <= 2 {
			return count
		}
	}
	if !ok || count > max(few, fewEntries/max(n, panelRows)) {
		return k.Width()
	}
	return count
}

// IsPolynomial reports whether the kernel's features are monomials.
func (k Kernel) IsPolynomial() bool { return k.coefficients() != nil }

// IsMadeOfFeatures reports whether the kernel's values are computed from its features. A fit
// then predicts by weights on those, however it was found.
func (k Kernel) IsMadeOfFeatures() bool { return k.Width() > 0 }

// Features returns the kernel's, or nil if FeatureCount is 0.
func (b *Basis) Features() *Features {
	count := b.Kernel.FeatureCount(b.Size(), b.Cols)
	switch {
	case count == 0:
		return nil
	case b.Kernel.IsMadeOfFeatures():
		return drawn(b.Kernel.Layer.Random().Near(b.Rows()), count, b.Entrance)
	case b.Kernel.Kind == Trained:
		return drawn(b.Kernel.Units(), count, b.Entrance)
	case b.Kernel.Kind.HasLayer:
		return drawn(b.Kernel.Layer.Tangent(), count, b.Entrance)
	}
	return b.Kernel.monomials(b.Entrance)
}

// A layer is features that drawn weights give.
type layer interface {
	Features(ctx context.Context, p *gram.Points) (tile.Dense, error)
	FeatureGradient(ctx context.Context, dst tile.Dense, p *gram.Points, weights []float64) error
}

func drawn(l layer, count int, e Entrance) *Features {
	at := func(ctx context.Context, p *gram.Points) (tile.Dense, qr.Monomials, error) {
		rows, err := l.Features(ctx, p)
		return rows, qr.Monomials{}, err
	}
	return &Features{Weights: vec.Ones(count), Rounding: scalar.Epsilon, Entrance: e, at: at, slopes: l.FeatureGradient}
}

// coefficients returns those of a polynomial kernel, up to its degree. It returns nil for any
// other kernel, or if the monomials would have no real weights.
func (k Kernel) coefficients() []float64 {
	const highestDegree = 64
	if k.Kind == nil || k.Kind.polynomial == nil {
		return nil
	}
	coef := k.Kind.polynomial(k)
	coef = coef[:min(max(len(poly.Trim(coef)), 1), len(coef))]
	if len(coef) == 0 || len(coef)-1 > highestDegree || slices.Min(coef) < 0 {
		return nil
	}
	return slices.Clone(coef)
}

// panelRows rows have their monomials computed together.
const panelRows = 64

// monomials returns the features of a polynomial kernel, in package poly's order.
func (k Kernel) monomials(e Entrance) *Features {
	coef, d := k.coefficients(), e.maps.Dims(e.Cols)
	degree, roundings := len(coef)-1, max(len(coef)-2, 0)
	if k.Kind.angular { // whose products are not divided by d
		roundings = max(2*degree, 1)
		for i := range coef {
			coef[i] *= math.Pow(float64(d), float64(i))
		}
	}
	basis, powers := poly.NewBasis(d, coef), poly.Powers(degree)
	at := func(ctx context.Context, p *gram.Points) (rows tile.Dense, origin qr.Monomials, err error) {
		origin = qr.Monomials{Rows: p.Rows, Degree: degree, Weights: basis.Weights}
		if k.Kind.angular {
			origin.Rows, err = gram.Directions(ctx, *p)
		}
		rows = tile.New[float64](p.Rows.Rows, len(basis.Weights))
		var panel tile.Dense
		for first := 0; first < rows.Rows && err == nil; first, err = first+panelRows, ctx.Err() {
			basis.Eval(&panel, origin.Rows.RowRange(first, panelRows), powers)
			rows.RowRange(first, panelRows).CopyTransposed(panel)
		}
		return rows, origin, cmp.Or(err, input.FiniteResult("a power of x", rows))
	}
	slopes := func(ctx context.Context, dst tile.Dense, p *gram.Points, weights []float64) error {
		if k.Kind.angular {
			return gram.ThroughDirections(ctx, dst, p, func(units tile.Dense) error {
				basis.AddGradient(dst, units, weights)
				return nil
			})
		}
		basis.AddGradient(dst, p.Rows, weights)
		return nil
	}
	rounding := float64(roundings) * scalar.Epsilon
	return &Features{Weights: basis.Weights, Rounding: rounding, Entrance: e, at: at, slopes: slopes}
}

// Problem returns the features of a basis's rows.
func (f *Features) Problem(ctx context.Context, b *Basis) (p qr.Problem, err error) {
	p = qr.Problem{Weights: f.Weights, Rounded: f.Rounding > 0}
	if p.X = b.points.Coordinates(); !b.Kernel.IsMadeOfFeatures() { // or else the basis has them already
		p.X, p.Origin, err = f.at(ctx, b.points)
	}
	return p, err
}

// FeatureBytes bounds what Problem needs for n rows of d columns.
func (k Kernel) FeatureBytes(n, d int) float64 {
	if k.IsMadeOfFeatures() {
		return 0
	}
	count := k.FeatureCount(n, d)
	return par.MatrixBytes(n+panelRows, count+k.Maps.Dims(d)) + poly.BasisBytes*float64(count)
}

func (f *Features) bytes(n int) float64 {
	return par.MatrixBytes(n, len(f.Weights)+2*f.Cols) + 2*f.maps.Bytes(n)
}

func (f *Features) values(ctx context.Context, batch *gram.Points) (tile.Source, error) {
	rows, _, err := f.at(ctx, batch)
	return tile.Held(rows, false), err
}

// FeaturesOf returns the random features of each row of x.
func (k Kernel) FeaturesOf(ctx context.Context, x mat.Matrix) (tile.Dense, error) {
	features := drawn(k.Layer.Random(), k.Width(), Entrance{Cols: k.Layer.Hidden.Cols})
	return Pass{Stage: "features", Cols: k.Width(), Fill: fillValues}.Over(ctx, features, x)
}
