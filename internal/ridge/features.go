package ridge

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// featureQR is the route that uses a QR factorisation of the kernel's feature matrix. It is more accurate
// than factorising the Gram matrix, whose condition number is the square of the feature matrix's.
type featureQR struct{}

// estimate makes this route the last resort, unless the kernel is computed from fewer features than there are
// rows. In that case, forming the Gram matrix would only add work.
func (featureQR) estimate(ctx context.Context, s shape, _ float64) (cost, bool) {
	if s.features == 0 || s.options.Solver.Iterates() {
		return cost{}, false
	}
	width := s.features + s.monomials
	c := cost{bytes: s.kernel.FeatureBytes(s.rows, s.cols) + qr.Bytes(ctx, s.rows, width), seconds: math.Inf(1)}
	if c.beside = tile.LowerBytes(ctx, s.rows); s.monomials > 0 || s.options.RowWeights != nil {
		c.bytes += par.MatrixBytes(s.rows, width)
	}
	if s.hasFewFeatures() {
		// This is less than any route on the Gram matrix takes, but positive, so that normalEquations can be
		// quicker still.
		c.seconds = math.SmallestNonzeroFloat32
	}
	return c, true
}

func (s shape) hasFewFeatures() bool { return s.kernel.IsMadeOfFeatures() && s.features < s.rows }

// solve reports the condition number of the Gram matrix, taken from its Cholesky factor if an earlier route
// made one.
func (featureQR) solve(ctx context.Context, p *problem) (candidate, error) {
	features := p.whole.Features()
	table, err := features.Problem(ctx, p.basis)
	if err != nil {
		return candidate{}, err
	}
	var monomials tile.Dense
	if p.span != nil {
		monomials = p.span.At(p.basis.Given())
	}
	table.Damping = math.Sqrt(p.options.Ridge)
	// Random features have no exact rank to find. Their smallest singular directions would fit noise with
	// weights so large that predictions would be lost in rounding, so those directions are truncated.
	if p.options.LeastSquares && p.options.Ridge == 0 && !p.kernel.IsPolynomial() {
		table.Floor = 1e-10
	}
	factor, err := qr.New(ctx, table.Extended(monomials, p.Roots))
	if err != nil {
		return candidate{}, err
	}
	inverse := onFeatures{system: p.System, features: features, stable: factor}
	f := &Factor{system: p.System, inverse: inverse, rank: p.rows}
	if p.options.Ridge == 0 {
		f.rank = factor.Rank()
	}
	switch seen := p.gramFactor; {
	case seen != nil && seen.rank >= f.rank:
		f.condition = seen.condition
	case p.storage.N > 0:
		f.condition = 1 / chol.PivotFloor(p.rows)
	default:
		if f.condition, err = factor.Condition(ctx); err != nil {
			return candidate{}, err
		}
	}
	return f.solve(ctx, p.targets)
}

// onFeatures implements inverse with a QR factor of the feature matrix.
type onFeatures struct {
	system   System
	features *kern.Features
	stable   *qr.Factor
}

func (f onFeatures) solve(ctx context.Context, t targets) (candidate, error) {
	s := candidate{
		coef:     tile.New[float64](t.count(), t.scaled.Cols),
		features: f.features,
		weights:  tile.New[float64](t.count(), len(f.features.Weights)),
		trend:    t.trend.Clone(),
	}
	for i := range t.count() {
		y := t.scaled.Row(i)
		fit, err := f.stable.Fit(ctx, y, f.system.options.Tol)
		if err != nil {
			return candidate{}, err
		}
		coef, err := f.stable.Dual(ctx, fit)
		if err != nil {
			return candidate{}, err
		}
		copy(s.coef.Row(i), coef)
		copy(s.weights.Row(i), fit.Coef)
		floats.Add(s.trend.Row(i), fit.Coef[s.weights.Cols:])
		s.norms = append(s.norms, fit.Norm)
		simd.Axpy(fit.Rest, coef, -f.system.options.Ridge)
		s.Residual = max(s.Residual, evidence.Share(floats.Norm(fit.Rest, 2), t.lengths[i]))
		s.Rounding = max(s.Rounding, evidence.Share(fit.Error, t.lengths[i]))
	}
	s.Floor = s.Rounding
	return s, nil
}

func (f onFeatures) leaveOneOut(ctx context.Context, t targets) (tile.Dense, error) {
	y := t.scaled.Clone()
	if f.system.ties != nil {
		y.Add(1, t.contrasts)
	}
	return f.stable.LeaveOneOut(ctx, y, f.system.options.Tol)
}

func (f onFeatures) logDet() float64 {
	if f.system.span == nil {
		return f.stable.LogDet()
	}
	return f.stable.LogDet() - f.system.span.LogDet
}
