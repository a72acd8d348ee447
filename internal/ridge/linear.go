package ridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/program"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// A LinearFit is the linear kernel's fit, as weights on the columns.
type LinearFit struct {
	Weights             []float64
	Intercept, Residual float64
	Rank                int
}

// A regression is a linear problem on the rows that count. Its Y is weighted, and is about
// its mean if there is an intercept. Its X is neither.
type regression struct {
	program.Problem
	weighting
	damping float64
}

// FitLinear fits the problem's Y to its X: by the normal equations where their
// own evidence shows that they suffice, and otherwise by QR.
func FitLinear(ctx context.Context, p program.Problem, o Options) (LinearFit, error) {
	r, err := newRegression(ctx, p, o)
	if err != nil {
		return LinearFit{}, err
	}
	unit, mean := simd.Normalise(r.Y), 0.0
	length := floats.Norm(r.weigh(tile.Vector(slices.Clone(r.Y))).Data, 2)
	if o.Intercept {
		mean = trend.Centre(r.Y, r.roots)
	}
	r.weigh(tile.Vector(r.Y))
	coef, s, err := r.byCentring(ctx)
	const rounding = 1e-8 // a smaller residual may be the normal equations' own
	if errors.Is(err, errGaveWay) || err == nil && o.Ridge == 0 && o.Tol < s.residual && s.residual < rounding {
		coef, s, err = r.byQR(ctx)
	}
	if err != nil {
		return LinearFit{}, err
	}
	floats.Scale(unit, coef)
	f := LinearFit{Weights: coef[:p.X.Cols], Residual: s.trueResidual(), Rank: s.rank}
	if o.Intercept {
		// Tol is held to y about its mean, but every linear fit reports against y itself.
		f.Intercept, f.Residual = coef[p.X.Cols]+mean*unit, f.Residual*share(floats.Norm(r.Y, 2), length)
	}
	err = cmp.Or(input.FiniteResult("the fit", tile.Vector(coef)), input.Finite("the intercept", f.Intercept))
	if err != nil {
		return LinearFit{}, err
	}
	if o.Ridge > 0 {
		f.Rank = min(r.X.Rows, len(coef))
		return f, nil
	}
	return f, o.accept(s, r.X.Rows)
}

func newRegression(ctx context.Context, p program.Problem, o Options) (r regression, err error) {
	if o.Degree > 0 {
		return r, fmt.Errorf("%w: a MinL2Interpolant takes no Degree, which would free its own weights; "+
			"it does take Intercept", errs.ErrArgument)
	}
	r = regression{Problem: p, damping: math.Sqrt(o.Ridge) * math.Sqrt(float64(p.X.Cols))}
	r.Intercept, r.Tol = o.Intercept, o.Tol
	r.weighting, err = o.weighting(p.X.Rows, false)
	if err == nil && (r.Intercept || r.kept != nil || r.roots != nil) {
		r.Held += 2 * par.MatrixBytes(p.X.Rows, p.X.Cols+1)
		err = par.Grow(ctx, describeFit(p.X), r.Held)
	}
	if err != nil {
		return r, err
	}
	r.Y = r.keep(tile.Vector(slices.Clone(p.Y))).Row(0)
	if r.kept != nil {
		r.X = p.X.Gather(r.kept)
	}
	return r, nil
}

func describeFit(x tile.Dense) string {
	return fmt.Sprintf("a fit to %d rows and %d columns", x.Rows, x.Cols)
}

// byQR returns θ, and then the intercept if there is one.
func (r regression) byQR(ctx context.Context) ([]float64, solution, error) {
	if err := par.Grow(ctx, describeFit(r.X), r.Held+qr.Bytes(ctx, r.X.Rows, r.X.Cols+1)); err != nil {
		return nil, solution{}, err
	}
	var ones tile.Dense
	if r.Intercept {
		ones = tile.Vector(slices.Repeat([]float64{1}, r.X.Rows))
	}
	factor, err := qr.New(ctx, qr.Problem{X: r.X, Damping: r.damping, Origin: qr.Columns(r.X)}.Extended(ones, r.roots))
	if err != nil {
		return nil, solution{}, err
	}
	fit, err := factor.Fit(ctx, r.Y, r.Tol)
	length := floats.Norm(r.Y, 2)
	s := solution{rank: factor.Rank()}
	s.residual, s.rounding = share(floats.Norm(fit.Rest, 2), length), share(fit.Error, length)
	return fit.Coef, s, err
}

// byCentring is as byQR, by the normal equations.
func (r regression) byCentring(ctx context.Context) ([]float64, solution, error) {
	if !r.Intercept && r.roots == nil {
		return byNormalEquations(ctx, r.Problem, r.damping)
	}
	d := r.X.Cols
	columns, means := tile.New[float64](d+1, r.X.Rows), make([]float64, d)
	if err := input.Transpose(ctx, columns, r.X); err != nil {
		return nil, solution{}, err
	}
	if r.Intercept {
		for j := range means {
			means[j] = trend.Centre(columns.Row(j), r.roots)
		}
		// A constant column restores the rank. It is orthogonal to the others and to y, and gets no weight.
		floats.AddConst(simd.Largest(columns.Data), columns.Row(d))
	} else {
		columns = columns.RowRange(0, d)
	}
	r.X = r.weigh(columns).Transposed()
	if simd.FirstNotFinite(r.X.Data) >= 0 {
		return nil, solution{}, errGaveWay
	}
	coef, s, err := byNormalEquations(ctx, r.Problem, r.damping)
	if err != nil || !r.Intercept {
		return coef, s, err
	}
	// On columns far from zero, the intercept cancels most of xᵀθ. QR knows what that may cost.
	const harmless = 1e-10
	coef[d] = -simd.Dot(means, coef[:d])
	cancelled := simd.AbsDot(means, coef[:d]) * r.length()
	if !(scalar.Epsilon*cancelled <= min(harmless, r.Tol)*floats.Norm(r.Y, 2)) {
		return nil, solution{}, errGaveWay
	}
	return coef, s, nil
}
