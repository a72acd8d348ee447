package ipm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/refine"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// newton is the linear system of an interior-point step,
//
//	dθ = D·Zᵀdα + shift,  Z·dθ + E·dα = rest,
//
// with diagonal D and E. It is solved through the smaller of the normal matrices Z·D·Zᵀ + E and ZᵀE⁻¹Z + D⁻¹.
// The first loses a small column to rounding if another is as large as timestamps are. So the system can also
// be solved as a minimum-norm problem on [Z·√D, √E], by a pivoted QR factorisation.
type newton struct {
	*solver
	z      tile.Dense
	d, e   []float64
	byRows bool
	normal tile.Lower[float64]
	gram   tile.Source // Z·Zᵀ, if D is always the identity

	wide   tile.Dense // [Z, I], if the system is solved by QR
	factor *qr.Factor
}

// A direction holds steps of θ, α and w. On entry to solve, theta and alpha hold the right-hand sides of
// Newton's system, shift and rest.
type direction struct{ theta, alpha, w []float64 }

func (s *newton) newDirection() direction {
	return direction{theta: make([]float64, s.z.Cols), alpha: make([]float64, s.z.Rows), w: make([]float64, s.z.Cols)}
}

func (d direction) add(factor float64, other direction) {
	simd.Axpy(d.theta, other.theta, factor)
	simd.Axpy(d.alpha, other.alpha, factor)
	simd.Axpy(d.w, other.w, factor)
}

func (p *solver) newNewton(z tile.Dense) (*newton, error) {
	s := &newton{solver: p, z: z, d: vec.Ones(z.Cols), e: make([]float64, z.Rows)}
	// If Z is tall, QR would cost far more than the normal matrix ZᵀE⁻¹Z + D⁻¹, whose accuracy does not
	// depend on the sizes of the columns.
	if p.useQR && z.Rows <= max(3*z.Cols, 300) {
		return s, s.prepareQR()
	}
	order := z.Cols
	if s.byRows = z.Rows <= z.Cols || p.Equality && !p.Soft; s.byRows { // equalities have no E to invert
		order = z.Rows
	}
	bytes := tile.LowerBytes(p.ctx, order)
	storesGram := s.byRows && p.Q == 2 && !p.toEnd && !p.Kernel
	if storesGram {
		bytes *= 2
	}
	if err := p.Claim(bytes - tile.LowerBytes(p.ctx, min(p.Z.Rows, p.Weights))); err != nil {
		return nil, err
	}
	if s.normal = tile.NewLower[float64](p.ctx, order); p.Kernel {
		s.gram = p.Gram(z.Rows)
	}
	if !storesGram {
		return s, nil
	}
	stored := tile.NewLower[float64](p.ctx, order)
	s.gram = tile.Stored(stored)
	return s, p.Gram(z.Rows).FillLower(p.ctx, "", stored)
}

func (s *newton) prepareQR() error {
	n, width := s.z.Rows, s.z.Rows+s.z.Cols
	if err := s.Claim(par.MatrixBytes(n, width) + qr.Bytes(s.ctx, n, width)); err != nil {
		return err
	}
	s.wide, s.byRows = tile.New[float64](n, width).Copy(s.z), true
	for i := range n {
		s.wide.Row(i)[s.z.Cols+i] = 1
	}
	return nil
}

func (s *newton) factorise() (err error) {
	diagonal := s.e
	switch {
	case s.wide.Rows > 0:
		s.factor, err = qr.New(s.ctx, qr.Problem{X: s.wide, Weights: vec.Map(slices.Concat(s.d, s.e), math.Sqrt)})
		return err
	case !s.byRows:
		err, diagonal = tile.ColNormal(s.ctx, s.normal, s.z, reciprocals(s.e)), reciprocals(s.d)
	case s.gram.Rows > 0:
		err = s.gram.FillLower(s.ctx, "", s.normal)
	default:
		err = tile.RowNormal(s.ctx, s.normal, s.z, s.d)
	}
	if err != nil {
		return err
	}
	// In the last iterations some pivots are no larger than their rounding errors, so the diagonal is raised.
	const regularisation = 32 * scalar.Epsilon
	for i, v := range diagonal {
		*s.normal.At(i, i) = (*s.normal.At(i, i) + v) * (1 + regularisation)
	}
	_, err = chol.Dropping(s.ctx, s.normal, scalar.Epsilon)
	return err
}

// solve works in place. Under a cancelled context the result is arbitrary.
func (s *newton) solve(step direction) {
	if !s.toEnd {
		s.solveOnce(step)
		return
	}
	shift, rest, passes := slices.Clone(step.theta), slices.Clone(step.alpha), 1
	if s.useQR {
		passes = 3
	}
	s.solveOnce(step)
	// With either normal matrix, one of the two equations holds by construction. Iterative refinement reduces
	// the residual of the other.
	var more direction
	correction := func() float64 {
		if more = s.newDirection(); s.byRows {
			for i, value := range tile.MulVec(s.ctx, more.alpha, s.z, step.theta) {
				more.alpha[i] = rest[i] - value - s.e[i]*step.alpha[i]
			}
		} else {
			for j, w := range tile.MulVecT(s.ctx, more.w, s.z, step.alpha) {
				more.theta[j] = shift[j] - step.theta[j] + s.d[j]*w
			}
		}
		s.solveOnce(more)
		return floats.Norm(more.theta, 2)
	}
	for range refine.Steps(passes, 2, correction) {
		step.add(1, more)
	}
	for j := 0; j < len(step.w) && !s.byRows; j++ {
		step.w[j] = (step.theta[j] - shift[j]) / s.d[j]
	}
}

// solveOnce solves the system without refinement. It ignores errors, which can only come from the context.
func (s *newton) solveOnce(step direction) {
	shift, rest, scratch := step.theta, step.alpha, make([]float64, s.z.Rows)
	if s.byRows {
		floats.Sub(rest, tile.MulVec(s.ctx, scratch, s.z, shift))
	}
	switch {
	case s.wide.Rows > 0:
		if fit, err := s.factor.Refined(s.ctx, rest); err == nil {
			floats.Add(shift, fit.Coef[:s.z.Cols])
			floats.DivTo(step.w, fit.Coef[:s.z.Cols], s.d)
			dual, _ := s.factor.Dual(s.ctx, fit)
			copy(rest, dual)
		}
	case s.byRows:
		_ = chol.Solve(s.ctx, s.normal, tile.Vector(rest))
		for j, w := range s.Combine(s.ctx, step.w, s.z, rest) {
			shift[j] += s.d[j] * w
		}
	default:
		change := tile.MulVecT(s.ctx, step.w, s.z, floats.DivTo(scratch, rest, s.e))
		for j, v := range shift {
			change[j] += v / s.d[j]
		}
		_ = chol.Solve(s.ctx, s.normal, tile.Vector(change))
		for i, v := range tile.MulVec(s.ctx, scratch, s.z, change) {
			rest[i] = (rest[i] - v) / s.e[i]
		}
		for j, v := range change {
			shift[j], step.w[j] = v, (v-shift[j])/s.d[j]
		}
	}
}

func reciprocals(v []float64) []float64 { return vec.Map(v, func(x float64) float64 { return 1 / x }) }
