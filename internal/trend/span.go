package trend

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Span is the space of polynomials evaluated on a fit's rows, with each row multiplied by the square root
// of its weight. It is immutable. A nil Span means no trend.
type Span struct {
	*Polynomials
	// Q has orthonormal rows. Each row of Combinations expresses that row of Q as a combination of the
	// monomials.
	Q, Combinations tile.Dense
	// LogDet is log det(PᵀP) with the row weights applied, and PlainLogDet is the same without them.
	LogDet, PlainLogDet float64
	// Essential is a row without which the others do not determine the trend, or −1.
	Essential int
}

// Bytes bounds the memory for m monomials on n rows, including their Deflation or the constraints of an
// iterative solver.
func Bytes(n, m int) float64 { return 10 * par.MatrixBytes(m, n+m) }

// NewSpan returns the Span on the rows, or an error if they do not determine a polynomial of the given
// degree. roots holds the square roots of the row weights, and may be nil.
func NewSpan(ctx context.Context, rows tile.Dense, roots []float64, degree int) (*Span, error) {
	s := &Span{Polynomials: Around(rows, degree)}
	m, n := s.Count(), rows.Rows
	both := tile.New[float64](m, n+m).Copy(s.At(rows))
	s.Q, s.Combinations = both.ColRange(0, n), both.ColRange(n, m)
	for k := range m {
		s.Combinations.Row(k)[k] = 1
	}
	var err error
	s.PlainLogDet, err = s.orthonormalise(ctx, both, s.doubts())
	if err != nil {
		return nil, err
	}
	s.LogDet, s.Essential = s.PlainLogDet, essentialRow(s.Q)
	if roots != nil {
		tile.ScaleCols(s.Q, roots)
		var change float64
		change, err = s.orthonormalise(ctx, both, make([]float64, m))
		s.LogDet += change
	}
	return s, err
}

// doubts returns, for each monomial, the norm of the uncertainty in its values. A coordinate far from zero
// was rounded when it was stored, so collinear points in map coordinates, for example, are not exactly
// collinear.
func (s *Span) doubts() []float64 {
	const least, margin = 1e-8, 8
	doubts, exponents := make([]float64, s.Count()), make([]int, len(s.Centre))
	for k := range doubts {
		clear(exponents)
		s.basis.Exponents(exponents, k)
		for j, power := range exponents {
			doubts[k] += margin * scalar.Epsilon * float64(power) * math.Abs(s.Centre[j]/s.Scale[j])
		}
		doubts[k] = max(doubts[k]*math.Sqrt(float64(s.Q.Cols)), least*floats.Norm(s.Q.Row(k), 2))
	}
	return doubts
}

// orthonormalise applies Gram–Schmidt with reorthogonalisation to the rows of both, which is [Q
// Combinations]. It returns log det(Q·Qᵀ) for the Q that it was given.
func (s *Span) orthonormalise(ctx context.Context, both tile.Dense, doubts []float64) (logDet float64, err error) {
	const leastShare = 1e-12
	along, doubt := make([]float64, both.Rows), make([]float64, both.Rows)
	for k := range both.Rows {
		before := floats.Norm(s.Q.Row(k), 2)
		for pass := 0; pass < 2 && k > 0; pass++ {
			terms := tile.Vector(tile.MulVec(ctx, along, s.Q.RowRange(0, k), s.Q.Row(k)))
			if err := tile.Mul(ctx, both.RowRange(k, 1), -1, terms, both.RowRange(0, k)); err != nil {
				return 0, err
			}
		}
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		length := floats.Norm(s.Q.Row(k), 2)
		if !(length > max(leastShare*before, floats.Norm(floats.MulTo(doubt, doubts, s.Combinations.Row(k)), 2))) {
			return 0, s.undetermined(k)
		}
		floats.Scale(1/length, both.Row(k))
		logDet += 2 * math.Log(length)
	}
	return logDet, nil
}

func (s *Span) undetermined(k int) error {
	cause := "they lie on one curve or surface of that degree"
	if k <= len(s.Centre) {
		cause = fmt.Sprintf("column %d of x is constant, or follows from earlier ones, as for points on a line", k-1)
	}
	return fmt.Errorf("%w: the rows do not determine a trend of degree %d: to within rounding, %s; "+
		"add rows, drop a column, or lower Degree or a spline's Power", errs.ErrArgument, s.Degree, cause)
}

func essentialRow(q tile.Dense) int {
	const leastOutside = 1e-9
	leverage := make([]float64, q.Cols)
	for k := range q.Rows {
		for i, v := range q.Row(k) {
			leverage[i] += v * v
		}
	}
	return slices.IndexFunc(leverage, func(h float64) bool { return 1-h < leastOutside })
}

// Size returns the number of monomials, which is 0 for no trend.
func (s *Span) Size() int {
	if s == nil {
		return 0
	}
	return s.Count()
}

// Remove replaces each row v by Πv. It returns the coefficients, in the basis Q, of the part that it removed.
func (s *Span) Remove(ctx context.Context, v tile.Dense) (tile.Dense, error) {
	along := tile.New[float64](v.Rows, s.Size())
	if s == nil {
		return along, nil
	}
	if err := tile.MulT(ctx, along, 1, v, s.Q); err != nil {
		return along, err
	}
	return along, tile.Mul(ctx, v, -1, along, s.Q)
}

// Extract is like Remove, but adds the removed part to coef, as coefficients of the monomials. It projects
// twice, so that even a small Πv is orthogonal to Q despite rounding.
func (s *Span) Extract(ctx context.Context, coef, v tile.Dense) error {
	for pass := 0; pass < 2 && s != nil; pass++ {
		along, err := s.Remove(ctx, v)
		if err := cmp.Or(err, tile.Mul(ctx, coef, 1, along, s.Combinations)); err != nil {
			return err
		}
	}
	return nil
}

// Coordinates evaluates, at each new row, the orthonormal polynomials whose values on the fit's rows are Q.
func (s *Span) Coordinates(ctx context.Context, rows tile.Dense) (tile.Dense, error) {
	values := tile.New[float64](rows.Rows, s.Count())
	return values, tile.MulT(ctx, values, 1, s.At(rows).Transposed(), s.Combinations)
}

// Weights returns the squares of roots, scaled so that the largest is 1. Nil roots are n ones.
func Weights(roots []float64, n int) []float64 {
	weights := vec.Ones(n)
	if roots != nil {
		floats.ScaleTo(weights, 1/floats.Max(roots), roots)
		floats.Mul(weights, weights)
	}
	return weights
}

// Centre subtracts from v its mean, weighted by the squares of roots, and returns that mean. A constant v
// becomes exactly zero.
func Centre(v, roots []float64) float64 {
	weights := Weights(roots, len(v))
	first := v[floats.MaxIdx(weights)]
	floats.AddConst(-first, v)
	mean := simd.Dot(v, weights) / floats.Sum(weights)
	floats.AddConst(-mean, v)
	return first + mean
}
