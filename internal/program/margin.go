package program

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/simd"
)

var errUndecided = fmt.Errorf("%w: the data are too near to inseparable for float64 to prove either way; "+
	"standardise the columns of x", errs.ErrNoConvergence)

// separate returns a classifier, or the proof that there is none.
func (p Problem) separate(ctx context.Context) (Solution, error) {
	s, noise, err := p.classify(ctx)
	if !errors.Is(err, errs.ErrNoConvergence) {
		return s, err
	}
	if p.Norm == Lq && !p.careful {
		return p.separateCarefully(ctx)
	}
	// A long row's rounding need not cost the whole margin, if that row alone has room.
	if noise != nil {
		raised := p
		if p.Norm == L1 {
			raised = p.discounted(s.Dual, 1/floats.Norm(s.Weights, 1))
		}
		raised.targets = noise
		for i, v := range noise {
			raised.targets[i] = 1 + 4*v
		}
		if s, _, err := raised.classify(ctx); !errors.Is(err, errs.ErrNoConvergence) {
			return s, err
		}
	}
	certificate, failure := p.proveInseparable(ctx, s.Dual)
	if certificate != nil || failure != nil {
		return Solution{Infeasible: true, Dual: certificate}, failure
	}
	return Solution{}, err
}

// separateCarefully first asks the Euclidean program, which has an exact method, whether
// anything separates the rows: that does not depend on the norm.
func (p Problem) separateCarefully(ctx context.Context) (Solution, error) {
	euclidean := p
	euclidean.Norm, euclidean.Tol = L2, worstGap
	s, err := euclidean.separate(ctx)
	if s.Infeasible || err != nil && !errors.Is(err, errs.ErrNoConvergence) {
		return s, err
	}
	p.careful, p.guess = true, simd.Largest(s.Weights)
	if narrowed, ok := p.narrowed(ctx, s.Weights); ok {
		if s, _, err := narrowed.classify(ctx); !errors.Is(err, errs.ErrNoConvergence) {
			return s, err
		}
	}
	return p.separate(ctx)
}

// classify makes one attempt. If that fails, it still returns the dual, and the
// rounding in each row's value if it has weights.
func (p Problem) classify(ctx context.Context) (s Solution, noise []float64, err error) {
	s, err = run(ctx, p)
	if err != nil {
		return Solution{}, nil, err
	}
	for i, alpha := range s.Dual {
		s.Dual[i] = max(alpha, 0)
	}
	floats.Scale(1/floats.Sum(s.Dual), s.Dual)
	if s.Infeasible {
		return s, nil, errUndecided
	}
	if err := checkFinite(s); err != nil {
		return Solution{}, nil, err
	}
	noise = p.rowNoise(ctx, s)
	err = p.certifyClassifier(ctx, &s, noise)
	return s, noise, err
}

// certifyClassifier makes every constraint hold, and measures the gap.
func (p Problem) certifyClassifier(ctx context.Context, s *Solution, noise []float64) error {
	// Rounding leaves some rows just short. The weights grow by enough that
	// another order of summation, or an exact one, finds none short either.
	values := p.values(ctx, s)
	least := func(roundings, ignored float64) float64 {
		least := math.Inf(1)
		for i, v := range values {
			least = min(least, v-max(roundings*noise[i]-ignored, 0))
		}
		return least
	}
	for tries := 1.0; !(least(0.5, negligible) >= 1); tries++ {
		reached := least(tries, 0)
		if !(reached > 0.5) || tries > 4 {
			return fmt.Errorf("%w: rounding leaves a margin of %.3g where 1 is needed; standardise the columns of x",
				errs.ErrNoConvergence, reached)
		}
		floats.Scale(1/reached, s.Weights)
		s.Intercept /= reached
		values = p.values(ctx, s)
	}

	s.Norm = p.norm(ctx, s.Weights)
	bound, boundNoise := p.dualNorm(ctx, s.Dual)
	imbalance := math.Abs(s.Intercept * simd.Remainder(0, s.Dual, p.Y))
	s.Gap = math.Abs(1-1/(bound*s.Norm)) + imbalance
	// Both norms are sums of the kernel's values, weighted as the dual is.
	if inNorms := simd.Dot(s.Dual, noise); p.Norm == Kernel && inNorms > negligible {
		s.Gap += inNorms / 2
	}
	worst := 0.0
	for i, v := range values {
		if v < 2+8*noise[i] {
			worst = max(worst, noise[i])
		}
	}
	for i, v := range values {
		if s.Dual[i] > 0 || v <= 1+1e-9+8*max(noise[i], min(worst, worstGap)) {
			s.OnMargin = append(s.OnMargin, i)
		}
	}
	return p.acceptGap(s.Gap, func() float64 { return boundNoise()*s.Norm + worst })
}

// values returns yᵢ·(xᵢᵀθ + b), summed as a classifier's Decision sums it.
func (p Problem) values(ctx context.Context, s *Solution) []float64 {
	values := make([]float64, p.X.Rows)
	for i := 0; i < len(values) && ctx.Err() == nil; i++ {
		values[i] = p.Y[i] * (simd.Dot(p.X.Row(i), s.Weights) + s.Intercept)
	}
	return values
}
