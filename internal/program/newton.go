package program

import (
	"cmp"
	"slices"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// newton is the linear system of an interior-point step,
//
//	dθ = D·Zᵀdα + shift,  Z·dθ + E·dα = rest,
//
// with diagonal D and E. It is solved through the smaller normal matrix,
// Z·D·Zᵀ + E or ZᵀE⁻¹Z + D⁻¹.
type newton struct {
	p      *program
	z      tile.Dense
	d, e   []float64
	byRows bool
	normal tile.Lower[float64]
	gram   tile.Source // Z·Zᵀ, where D is always the identity

	wide   tile.Dense // of a careful system
	factor *qr.Factor
}

func (p *program) newNewton(z tile.Dense) (*newton, error) {
	// Equalities have no E to invert.
	s := &newton{p: p, z: z, d: filled(z.Cols, 1), e: make([]float64, z.Rows)}
	s.byRows = z.Rows <= z.Cols || p.Equality && p.Penalty == 0
	if p.wantsQR(z) {
		return s, s.prepareQR()
	}
	order := z.Cols
	if s.byRows {
		order = z.Rows
	}
	bytes := tile.LowerBytes(p.ctx, order)
	keepsGram := s.byRows && p.Norm == L2 && p.hasExactMethod()
	if keepsGram {
		bytes *= 2
	}
	if err := p.claim(bytes - tile.LowerBytes(p.ctx, min(p.X.Rows, p.X.Cols))); err != nil {
		return nil, err
	}
	s.normal, s.gram = tile.NewLower[float64](p.ctx, order), p.gram(z.Rows)
	if !keepsGram {
		return s, nil
	}
	stored := tile.NewLower[float64](p.ctx, order)
	err := s.gram.FillLower(p.ctx, "", stored)
	s.gram = tile.Stored(stored)
	return s, err
}

func (s *newton) factorise() (err error) {
	ctx, diagonal := s.p.ctx, s.e
	switch {
	case s.wide.Rows > 0:
		return s.factoriseQR()
	case !s.byRows:
		err, diagonal = tile.ColNormal(ctx, s.normal, s.z, reciprocals(s.e)), reciprocals(s.d)
	case s.p.Norm == L1 || s.p.Norm != Kernel && !s.p.hasExactMethod():
		err = tile.RowNormal(ctx, s.normal, s.z, s.d)
	default:
		err = s.gram.FillLower(ctx, "", s.normal)
	}
	if err != nil {
		return err
	}
	// The last iterations leave some pivots no larger than their rounding.
	const regularisation = 32 * scalar.Epsilon
	for i, v := range diagonal {
		*s.normal.At(i, i) = (*s.normal.At(i, i) + v) * (1 + regularisation)
	}
	_, err = chol.Dropping(ctx, s.normal, scalar.Epsilon)
	return err
}

// solve turns shift into dθ and rest into dα, and sets dw to Zᵀdα.
func (s *newton) solve(shift, rest, dw []float64) error {
	if s.p.hasExactMethod() {
		return s.solveOnce(shift, rest, dw)
	}
	// Each normal matrix meets one of the two equations by construction. The other is refined.
	ctx, firstShift, firstRest, passes := s.p.ctx, slices.Clone(shift), slices.Clone(rest), 1
	if s.p.careful {
		passes = 3
	}
	err := s.solveOnce(shift, rest, dw)
	for range passes {
		more := newResponse(s.z)
		if s.byRows {
			for i, value := range tile.MulVec(ctx, more.alpha, s.z, shift) {
				more.alpha[i] = firstRest[i] - value - s.e[i]*rest[i]
			}
		} else {
			for j, w := range tile.MulVecT(ctx, dw, s.z, rest) {
				more.theta[j] = firstShift[j] - shift[j] + s.d[j]*w
			}
		}
		err = cmp.Or(err, s.solveOnce(more.theta, more.alpha, more.w))
		response{theta: shift, alpha: rest, w: dw}.add(1, more)
	}
	for j := 0; j < len(dw) && !s.byRows; j++ {
		dw[j] = (shift[j] - firstShift[j]) / s.d[j]
	}
	return err
}

func (s *newton) solveOnce(shift, rest, dw []float64) error {
	if s.wide.Rows > 0 {
		return s.solveByQR(shift, rest, dw)
	}
	ctx, scratch := s.p.ctx, make([]float64, s.z.Rows)
	if s.byRows {
		simd.Axpy(rest, tile.MulVec(ctx, scratch, s.z, shift), -1)
		err := chol.Solve(ctx, s.normal, tile.Vector(rest))
		for j, w := range s.p.combine(dw, s.z, rest) {
			shift[j] += s.d[j] * w
		}
		return err
	}
	for i, r := range rest {
		scratch[i] = r / s.e[i]
	}
	step := tile.MulVecT(ctx, dw, s.z, scratch)
	for j, v := range shift {
		step[j] += v / s.d[j]
	}
	err := chol.Solve(ctx, s.normal, tile.Vector(step))
	for i, v := range tile.MulVec(ctx, scratch, s.z, step) {
		rest[i] = (rest[i] - v) / s.e[i]
	}
	for j, v := range step {
		shift[j], dw[j] = v, (v-shift[j])/s.d[j]
	}
	return err
}

func filled(n int, value float64) []float64 { return slices.Repeat([]float64{value}, n) }

func reciprocals(v []float64) []float64 {
	r := make([]float64, len(v))
	for i, x := range v {
		r[i] = 1 / x
	}
	return r
}
