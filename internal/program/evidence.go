package program

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// certify checks an answer against the Problem's own data, and adds the evidence.
func (p Problem) certify(ctx context.Context, s Solution) (Solution, error) {
	if !p.Equality {
		for i, alpha := range s.Dual {
			s.Dual[i] = max(alpha, 0)
		}
		floats.Scale(1/floats.Sum(s.Dual), s.Dual)
	}
	var err error
	switch {
	case s.Infeasible && p.Equality:
		return Solution{Infeasible: true, Dual: s.Dual}, nil
	case s.Infeasible:
		err = fmt.Errorf("%w: the data are too near to inseparable to prove either way; rescale or centre them",
			errs.ErrNoConvergence)
	case simd.FirstNotFinite(s.Weights) >= 0 || !(math.Abs(s.Intercept) <= math.MaxFloat64):
		return Solution{}, fmt.Errorf("%w: the weights overflow; rescale x", errs.ErrNotFinite)
	case p.Equality:
		err = p.certifyInterpolant(ctx, &s)
	default:
		err = p.certifyClassifier(ctx, &s)
	}
	if err != nil && !p.Equality && p.provesInseparable(ctx, s.Dual) {
		return Solution{Infeasible: true, Dual: s.Dual}, nil
	}
	return s, err
}

// signed returns the weights of X's rows in Zᵀη.
func (p Problem) signed(eta []float64) []float64 {
	if p.Equality {
		return eta
	}
	return floats.MulTo(make([]float64, len(eta)), eta, p.Y)
}

// provesInseparable holds each column of Zᵀη to that column's own size. A
// looser test would condemn separable data whose columns differ in units.
func (p Problem) provesInseparable(ctx context.Context, eta []float64) bool {
	const tol = 1e-9
	if p.Norm == Kernel {
		return p.cancelsInKernel(ctx, eta)
	}
	weights, sizes := p.signed(eta), make([]float64, p.X.Cols)
	for i := range p.X.Rows {
		for j, v := range p.X.Row(i) {
			sizes[j] = max(sizes[j], math.Abs(v))
		}
	}
	for j, v := range tile.MulVecT(ctx, make([]float64, p.X.Cols), p.X, weights) {
		if !(math.Abs(v) <= tol*sizes[j]) {
			return false
		}
	}
	return !p.Intercept || math.Abs(floats.Sum(weights)) <= tol
}

// cancelsInKernel asks that Σ ηᵢyᵢ·k(·, xᵢ) be a millionth as long as its terms.
// A Gram matrix holds squares, so it cannot show a margin much below that.
// With an intercept, η is first made to give each class exactly half.
func (p Problem) cancelsInKernel(ctx context.Context, eta []float64) bool {
	imbalance, longest, terms := floats.Sum(p.signed(eta)), 0.0, 0.0
	for i := range eta {
		longest = max(longest, p.X.Row(i)[i])
		if p.Intercept {
			eta[i] /= 1 + imbalance*p.Y[i]
		}
	}
	for i, weight := range eta {
		terms += weight * math.Sqrt(cmp.Or(p.X.Row(i)[i], longest))
	}
	return p.square(ctx, p.signed(eta)) <= 1e-12*terms*terms
}

func (p Problem) square(ctx context.Context, coef []float64) float64 {
	return simd.Dot(coef, tile.MulVec(ctx, make([]float64, p.X.Rows), p.X, coef))
}

// certifyClassifier makes every constraint hold, and measures the gap.
func (p Problem) certifyClassifier(ctx context.Context, s *Solution) error {
	values, noise := p.values(ctx, s), 0.0
	for i, v := range values {
		if rounding := eps * (absDot(s.Weights, p.X.Row(i)) + math.Abs(s.Intercept)); v < 2+rounding {
			noise = max(noise, rounding)
		}
	}
	// Rounding leaves some rows just short. The weights grow by enough that
	// another order of summation finds none short either.
	for tries := 1.0; floats.Min(values) < 1; tries++ {
		least := floats.Min(values) - tries*noise
		if !(least > 0.5) || tries > 4 {
			return fmt.Errorf("%w: rounding leaves a margin of %.3g ± %.3g where 1 is needed; "+
				"rescale or centre the data", errs.ErrNoConvergence, floats.Min(values), noise)
		}
		floats.Scale(1/least, s.Weights)
		s.Intercept /= least
		values = p.values(ctx, s)
	}

	s.Norm = p.norm(ctx, s.Weights)
	bound, boundNoise := p.dualNorm(ctx, s.Dual)
	imbalance := math.Abs(s.Intercept * floats.Sum(p.signed(s.Dual)))
	s.Gap = math.Abs(1 - 1/(bound*s.Norm))
	for i, v := range values {
		if s.Dual[i] > 0 || v <= 1+1e-9+8*noise {
			s.OnMargin = append(s.OnMargin, i)
		}
	}
	return p.acceptGap(max(s.Gap, imbalance), func() float64 { return boundNoise()*s.Norm + noise })
}

// values returns yᵢ·(xᵢᵀθ + b), summed as a classifier's Decision sums it.
func (p Problem) values(ctx context.Context, s *Solution) []float64 {
	values := make([]float64, p.X.Rows)
	for i := 0; i < len(values) && ctx.Err() == nil; i++ {
		values[i] = p.Y[i] * (simd.Dot(p.X.Row(i), s.Weights) + s.Intercept)
	}
	return values
}

func (p Problem) certifyInterpolant(ctx context.Context, s *Solution) error {
	size := floats.Norm(p.Y, 2)
	s.Norm = p.norm(ctx, s.Weights)
	s.Residual = floats.Distance(tile.MulVec(ctx, make([]float64, p.X.Rows), p.X, s.Weights), p.Y, 2) / size
	if !(s.Residual <= p.Tol) {
		return fmt.Errorf("%w: the residual is %.3g, above Tol = %g; the rows are dependent, or nearly; raise Tol",
			errs.ErrNotInterpolable, s.Residual, p.Tol)
	}
	floats.Scale(reciprocal(floats.Norm(s.Dual, math.Inf(1))), s.Dual)
	bound, noise := p.dualNorm(ctx, s.Dual)
	relativeNoise := func() float64 { return noise() / bound }
	s.Gap = math.Abs(1 - floats.Dot(p.Y, s.Dual)/bound/s.Norm)
	err := p.acceptGap(s.Gap, relativeNoise)
	floats.Scale(1/bound, s.Dual)
	return err
}

// acceptGap allows Tol, or on badly scaled data a few roundings.
func (p Problem) acceptGap(gap float64, noise func() float64) error {
	if gap <= p.Tol || gap <= min(4*noise(), 0.5) {
		return nil
	}
	return fmt.Errorf("%w: the relative duality gap is %.3g, above Tol = %g; rescale or centre the data, or raise Tol",
		errs.ErrNoConvergence, gap, p.Tol)
}

func (p Problem) norm(ctx context.Context, weights []float64) float64 {
	switch p.Norm {
	case L1:
		return floats.Norm(weights, 1)
	case L2:
		return floats.Norm(weights, 2)
	}
	return math.Sqrt(p.square(ctx, weights))
}

// dualNorm returns the dual norm of Zᵀη, and a way to get its rounding error.
func (p Problem) dualNorm(ctx context.Context, eta []float64) (norm float64, noise func() float64) {
	weights, order := p.signed(eta), map[Norm]float64{L1: math.Inf(1), L2: 2}[p.Norm]
	if p.Norm == Kernel {
		norm = p.norm(ctx, weights)
	} else {
		norm = floats.Norm(tile.MulVecT(ctx, make([]float64, p.X.Cols), p.X, weights), order)
	}
	return norm, func() float64 {
		magnitudes := make([]float64, p.X.Cols)
		for i, weight := range weights {
			addAbs(magnitudes, p.X.Row(i), weight)
		}
		if p.Norm == Kernel {
			return eps * simd.Dot(magnitudes, eta) / norm
		}
		return eps * floats.Norm(magnitudes, order)
	}
}
