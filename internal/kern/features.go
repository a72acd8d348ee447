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
	Rounding float64   // the relative error of the features' computed values; 0 if they are exact

	Entrance
	// slopes sets dst to the gradient of a combination of the features, at some rows.
	slopes func(ctx context.Context, dst tile.Dense, p *gram.Points, weights []float64) error
	// at returns the features' values at some rows. If they are monomials, it also returns the rows that they
	// are powers of.
	at func(ctx context.Context, p *gram.Points) (tile.Dense, qr.Monomials, error)
}

// FeatureCount returns the number of the kernel's features on n rows of d columns. It is 0 if there are
// infinitely many, or too many for a QR factorisation to be worthwhile. These limits must never be lowered,
// because saved fits rely on them.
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

// IsMadeOfFeatures reports whether the kernel's values are computed from its features, as for random
// features. A fit then predicts from weights on the features, whichever algorithm found it.
func (k Kernel) IsMadeOfFeatures() bool { return k.Width() > 0 }

// Features returns the kernel's features, or nil if FeatureCount is 0.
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

// A layer computes features from the weights of a network's hidden layer.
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

// coefficients returns the coefficients of a polynomial kernel, without trailing zeros. It returns nil for
// any other kernel, for a degree above highestDegree, and if a coefficient is negative, since the monomials'
// weights are square roots.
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

// panelRows is the number of rows whose monomials are computed together.
const panelRows = 64

// monomials returns the features of a polynomial kernel, in package poly's order.
func (k Kernel) monomials(e Entrance) *Features {
	coef, d := k.coefficients(), e.maps.Dims(e.Cols)
	degree, roundings := len(coef)-1, max(len(coef)-2, 0)
	if k.Kind.angular { // a cosine is not divided by d, so cancel the division that the basis assumes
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

// Problem returns the feature matrix of a basis's rows, ready for a QR factorisation.
func (f *Features) Problem(ctx context.Context, b *Basis) (p qr.Problem, err error) {
	p = qr.Problem{Weights: f.Weights, Rounded: f.Rounding > 0}
	if p.X = b.points.Coordinates(); !b.Kernel.IsMadeOfFeatures() { // a basis of random features holds them already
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
