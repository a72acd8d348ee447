package linear

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Regression is to minimise ‖Xθ + b − y‖² + d·Ridge·‖θ‖², for d columns. Without a ridge, it
// asks for the θ of least norm.
type Regression struct {
	X                       tile.Dense
	Y                       []float64
	RowWeights              mat.Vector
	Ridge, Tol              float64
	LeastSquares, Intercept bool
	Held                    float64 // the bytes that the caller has claimed, a copy of X included
}

// A Fit is the linear kernel's fit, as weights on the columns.
type Fit struct {
	Weights             []float64
	Intercept, Residual float64
	Rank                int
}

// A weighted is a regression restricted to the rows of positive weight. Solve centres its Y if there is an
// intercept, and then applies the row weights to Y. Its X is neither centred nor weighted.
type weighted struct {
	Regression
	input.Weighting
	damping float64 // √(d·Ridge)
}

// A solution is θ, and then the intercept if there is one. It is empty if a method has given up.
type solution struct {
	evidence.Fit
	coef []float64
}

// Solve uses the normal equations if their condition number and residual show them to be accurate enough, and
// otherwise a QR factorisation.
func (p Regression) Solve(ctx context.Context) (Fit, error) {
	r, err := p.weighted(ctx)
	if err != nil {
		return Fit{}, err
	}
	unit, mean := simd.Normalise(r.Y), 0.0
	length := floats.Norm(r.Weigh(tile.Vector(slices.Clone(r.Y))).Data, 2)
	if r.Intercept {
		mean = trend.Centre(r.Y, r.Roots)
	}
	r.Weigh(tile.Vector(r.Y))
	s, err := r.byCentring(ctx)
	const rounding = 1e-8 // a smaller residual may be only the rounding error of the normal equations
	if err == nil && (s.coef == nil || r.Ridge == 0 && r.Tol < s.Residual && s.Residual < rounding) {
		s, err = r.byQR(ctx)
	}
	if err != nil {
		return Fit{}, evidence.Advise(err, r.X)
	}
	if evidence.Underflows(s.coef, unit) {
		return Fit{}, fmt.Errorf("%w: the weights are too small for float64; rescale x or y", errs.ErrNotFinite)
	}
	floats.Scale(unit, s.coef)
	f := Fit{Weights: s.coef[:r.X.Cols], Residual: s.TrueResidual(), Rank: s.Rank}
	if r.Intercept {
		// Tol applies to the residual relative to the centred y, but every linear fit reports its residual
		// relative to y itself.
		centred := floats.Norm(r.Y, 2)
		share := evidence.Share(centred, evidence.Length(centred, length, r.Tol))
		s.Residual, s.Rounding = share*s.Residual, share*s.Rounding
		f.Intercept, f.Residual = s.coef[r.X.Cols]+mean*unit, f.Residual*evidence.Share(centred, length)
	}
	err = cmp.Or(input.FiniteResult("the fit", tile.Vector(s.coef)), input.Finite("the intercept", f.Intercept))
	if r.Ridge > 0 { // a ridge fit's residual is its training error, and is no reason to refuse it
		f.Rank = min(r.X.Rows, len(s.coef))
	} else if err == nil {
		err = evidence.System{Rows: r.X.Rows, Tol: r.Tol, LeastSquares: r.LeastSquares}.Refusal(s.Fit)
	}
	return f, evidence.Advise(err, r.X)
}

func (p Regression) weighted(ctx context.Context) (r weighted, err error) {
	r = weighted{Regression: p, damping: math.Sqrt(p.Ridge) * math.Sqrt(float64(p.X.Cols))}
	r.Weighting, err = input.ReadWeighting(p.RowWeights, p.X.Rows, p.Ridge == 0 && !p.LeastSquares)
	if r.Roots != nil {
		size := floats.Max(vec.Map(input.Ranges(ctx, p.X), input.Range.Magnitude))
		r.Roots = r.Bounded(p.Ridge, cmp.Or(size*size, 1))
	}
	if err == nil && (r.Intercept || r.Kept != nil || r.Roots != nil) {
		r.Held += 2 * par.MatrixBytes(p.X.Rows, p.X.Cols+1)
		err = r.claim(ctx, 0)
	}
	if err != nil {
		return r, err
	}
	if r.Y = r.Keep(tile.Vector(slices.Clone(p.Y))).Row(0); r.Kept != nil {
		r.X = p.X.Gather(r.Kept)
	}
	return r, nil
}

func (p Regression) claim(ctx context.Context, bytes float64) error {
	return par.Grow(ctx, fmt.Sprintf("a fit to %d rows and %d columns", p.X.Rows, p.X.Cols), p.Held+bytes)
}

func (r weighted) byQR(ctx context.Context) (solution, error) {
	if err := r.claim(ctx, qr.Bytes(ctx, r.X.Rows, r.X.Cols+1)); err != nil {
		return solution{}, err
	}
	var ones tile.Dense
	if r.Intercept {
		ones = tile.Vector(vec.Ones(r.X.Rows))
	}
	factor, err := qr.New(ctx, qr.Problem{X: r.X, Damping: r.damping, Origin: qr.Columns(r.X)}.Extended(ones, r.Roots))
	if err != nil {
		return solution{}, err
	}
	fit, err := factor.Fit(ctx, r.Y, r.Tol)
	s, length := solution{coef: fit.Coef}, floats.Norm(r.Y, 2)
	s.Rank, s.Residual = factor.Rank(), evidence.Share(floats.Norm(fit.Rest, 2), length)
	s.Rounding = evidence.Share(fit.Error, length)
	return s, err
}

// byCentring centres the columns and applies the row weights, and then solves the normal equations without an
// intercept or weights.
func (r weighted) byCentring(ctx context.Context) (solution, error) {
	if !r.Intercept && r.Roots == nil {
		return r.byNormalEquations(ctx)
	}
	d := r.X.Cols
	columns, means := tile.New[float64](d+1, r.X.Rows), make([]float64, d)
	if err := input.Transpose(ctx, columns, r.X); err != nil {
		return solution{}, err
	}
	if r.Intercept {
		for j := range means {
			means[j] = trend.Centre(columns.Row(j), r.Roots)
		}
		// Centring lowers the rank by one, and a constant column restores it. That column is orthogonal to
		// the others and to y, so its coefficient is zero.
		floats.AddConst(simd.Largest(columns.Data), columns.Row(d))
	} else {
		columns = columns.RowRange(0, d)
	}
	if r.X = r.Weigh(columns).Transposed(); simd.FirstNotFinite(r.X.Data) >= 0 {
		return solution{}, nil
	}
	s, err := r.byNormalEquations(ctx)
	if s.coef == nil || !r.Intercept {
		return s, err
	}
	// On columns far from zero, the intercept cancels most of xᵀθ. If that loses too many digits, the fit is
	// left to QR, which estimates the error.
	const harmless = 1e-10
	s.coef[d] = -simd.Dot(means, s.coef[:d])
	cancelled := simd.AbsDot(means, s.coef[:d]) * floats.Norm(r.Weigh(tile.Vector(vec.Ones(r.X.Rows))).Data, 2)
	if !(scalar.Epsilon*cancelled <= min(harmless, r.Tol)*floats.Norm(r.Y, 2)) {
		return solution{}, nil
	}
	return s, nil
}
