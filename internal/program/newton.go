package program

import (
	"slices"

	"github.com/minnorm/minnorm/internal/chol"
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
}

func (p *program) newNewton(z tile.Dense) (*newton, error) {
	// Equalities have no E to invert.
	s := &newton{p: p, z: z, d: filled(z.Cols, 1), e: make([]float64, z.Rows), byRows: z.Rows <= z.Cols || p.Equality}
	order := z.Cols
	if s.byRows {
		order = z.Rows
	}
	bytes := tile.LowerBytes(p.ctx, order)
	keepsGram := s.byRows && p.Norm == L2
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
	case !s.byRows:
		err, diagonal = tile.ColNormal(ctx, s.normal, s.z, reciprocals(s.e)), reciprocals(s.d)
	case s.p.Norm == L1:
		err = tile.RowNormal(ctx, s.normal, s.z, s.d)
	default:
		err = s.gram.FillLower(ctx, "", s.normal)
	}
	if err != nil {
		return err
	}
	// The last iterations leave some pivots no larger than their rounding.
	const regularisation = 32 * eps
	for i, v := range diagonal {
		*s.normal.At(i, i) = (*s.normal.At(i, i) + v) * (1 + regularisation)
	}
	_, err = chol.Dropping(ctx, s.normal, eps)
	return err
}

// solve turns shift into dθ and rest into dα, and sets dw to Zᵀdα.
func (s *newton) solve(shift, rest, dw []float64) error {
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
