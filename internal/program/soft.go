package program

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/linear"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
)

// solveSoft solves a linear program with a Cost or a Penalty, which always has an answer.
// Each attempt is slower than the last, and stands more.
func (p Problem) solveSoft(ctx context.Context) (Solution, error) {
	var s Solution
	var err error
	for standIn := p; ; standIn.careful = true {
		s, err = run(ctx, standIn)
		if err == nil {
			err = p.certifySoft(ctx, &s)
		}
		if !errors.Is(err, errs.ErrNoConvergence) || standIn.careful && (p.Norm != L1 || standIn.costs != nil) {
			return s, err
		}
		if p.Norm == L1 && s.Dual != nil {
			standIn = p.discounted(s.Dual, 1)
		} else if standIn.careful {
			return s, err
		}
	}
}

// An objective is the value of a soft program, and what rounding may have done to it.
type objective struct{ value, noise float64 }

// certifySoft measures the relative gap between the objective and the bound of the dual.
func (p Problem) certifySoft(ctx context.Context, s *Solution) error {
	if err := checkFinite(*s); err != nil {
		return err
	}
	primal := p.hingeObjective
	if p.Equality {
		primal = p.squaredObjective
	}
	upper := primal(ctx, s)
	lower, lowerNoise := p.dualObjective(ctx, s.Dual, upper.value)
	imbalance := math.Abs(s.Intercept * simd.Remainder(0, p.signed(s.Dual), filled(len(s.Dual), 1)))
	s.Gap = (math.Abs(upper.value-lower) + imbalance) / upper.value
	if p.Norm == Kernel && upper.noise > negligible*upper.value {
		s.Gap += upper.noise / upper.value
	}
	return p.acceptGap(s.Gap, func() float64 {
		return (upper.noise + lowerNoise() + scalar.Epsilon*math.Abs(s.Intercept)*floats.Norm(s.Dual, 1)) / upper.value
	})
}

func (p Problem) charge(norm float64) float64 { return math.Pow(norm, p.order()) / p.order() }

// squaredObjective sets the norm and the residual.
func (p Problem) squaredObjective(ctx context.Context, s *Solution) objective {
	rest := make([]float64, p.X.Rows)
	rounding := p.residual(ctx, rest, *s)
	length := floats.Norm(rest, 2)
	s.Norm, s.Residual = p.norm(ctx, s.Weights), length/floats.Norm(p.Y, 2)
	return objective{value: p.charge(s.Norm) + length/p.Penalty*length/2, noise: rounding / p.Penalty * rounding}
}

// residual sets rest to y − Xθ − b, and returns the length of its rounding.
func (p Problem) residual(ctx context.Context, rest []float64, s Solution) float64 {
	if s.Intercept == 0 {
		rounding, _ := qr.Residual(ctx, rest, p.X, s.Weights, p.Y)
		return rounding
	}
	row, weights := filled(p.X.Cols+1, 1), append(slices.Clone(s.Weights), s.Intercept)
	for i := 0; i < len(rest) && ctx.Err() == nil; i++ {
		copy(row, p.X.Row(i))
		rest[i] = simd.Remainder(p.Y[i], row, weights)
	}
	return floats.Norm(p.rowNoise(ctx, s), 2)
}

// hingeObjective sets the norm and the rows on the margin. Under a high Cost, rows that
// rounding leaves just short would be dear, so it stretches the weights if that pays.
func (p Problem) hingeObjective(ctx context.Context, s *Solution) objective {
	noise := p.rowNoise(ctx, *s)
	measure := func(s *Solution) (o objective, hinges []float64) {
		hinges, s.Norm = p.shortfalls(ctx, s), p.norm(ctx, s.Weights)
		o.value = p.charge(s.Norm)
		for i, hinge := range hinges {
			o.value += p.Cost * max(hinge, 0)
			if hinge > -2*noise[i] {
				o.noise += p.Cost * noise[i]
			} else {
				o.noise += s.Dual[i] * noise[i]
			}
		}
		return o, hinges
	}
	o, hinges := measure(s)
	reached := 1.0
	for i, hinge := range hinges {
		if s.Dual[i] < p.Cost {
			reached = min(reached, 1-hinge-4*noise[i])
		}
	}
	if 0.5 < reached && reached < 1 && o.noise+p.Cost*(1-reached) > negligible*o.value {
		stretched := *s
		stretched.Weights = floats.ScaleTo(make([]float64, len(s.Weights)), 1/reached, s.Weights)
		stretched.Intercept /= reached
		if other, otherHinges := measure(&stretched); other.value+other.noise < o.value+o.noise {
			other.noise += max(other.value-o.value, 0)
			*s, o, hinges = stretched, other, otherHinges
		}
	}
	s.OnMargin = nil
	for i, hinge := range hinges {
		if s.Dual[i] > 0 || hinge >= -1e-9-8*noise[i] {
			s.OnMargin = append(s.OnMargin, i)
		}
	}
	return o
}

// shortfalls returns 1 − yᵢ·f(xᵢ). It is exact, but for a kernel, whose values are not.
func (p Problem) shortfalls(ctx context.Context, s *Solution) []float64 {
	if p.Norm == Kernel {
		return floats.SubTo(make([]float64, p.X.Rows), filled(p.X.Rows, 1), p.values(ctx, s))
	}
	rest := make([]float64, p.X.Rows)
	p.residual(ctx, rest, *s)
	return floats.MulTo(rest, rest, p.Y)
}

// A bound is the dual's objective along a ray: at a multiple t of α, it is
// t·gain − t²·loss − (t·norm)^q′/q′, where at q = 1 the last term keeps t·norm within 1.
type bound struct{ q, gain, loss, norm float64 }

func (b bound) at(t float64) float64 {
	value := t * (b.gain - t*b.loss)
	if b.q == 1 {
		return value
	}
	return value - math.Pow(t*b.norm, linear.Conjugate(b.q))/linear.Conjugate(b.q)
}

// shrinkage is the t ≤ 1 that is needed, or that gains more than so much.
func (b bound) shrinkage(matters float64) float64 {
	t := math.Pow(max(b.gain-2*b.loss, 0)/b.norm, b.q-1) / b.norm
	if t < 1 && (b.q == 1 || b.at(t)-b.at(1) > matters) {
		return t
	}
	return 1
}

// dualObjective returns the bound that α proves for an objective of the given size, and a
// way to get what rounding α does to it. It may shrink α.
func (p Problem) dualObjective(ctx context.Context, alpha []float64, size float64) (float64, func() float64) {
	measure := func() (b bound, noise func() float64) {
		b = bound{q: p.order(), gain: floats.Sum(alpha)}
		if p.Equality {
			length := floats.Norm(alpha, 2)
			b.gain, b.loss = -simd.Remainder(0, p.Y, alpha), p.Penalty*length*length/2
		}
		b.norm, noise = p.dualNorm(ctx, alpha)
		return b, noise
	}
	b, noise := measure()
	if t := b.shrinkage(negligible * size); t < 1-negligible {
		floats.Scale(t, alpha)
		b, noise = measure() // again, since the scaling rounds
	}
	value := b.at(b.shrinkage(math.Inf(1)))
	return value, func() float64 {
		b.norm += noise()
		return math.Abs(value - b.at(b.shrinkage(0)))
	}
}
