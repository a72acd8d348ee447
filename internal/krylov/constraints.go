package krylov

import (
	"cmp"
	"context"
	"errors"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// constraints keep the iterates in the subspace C·x = 0, where the rows of C are the constraints. The
// preconditioner M is replaced by its projection M − M·Cᵀ(C·M·Cᵀ)⁻¹C·M, which needs no more passes than M
// would without constraints.
type constraints struct {
	// Each is a matrix V. The projection is I − V·Vᵀ for plain, and M − V·Vᵀ for preconditioned.
	plain, preconditioned tile.Dense
}

// Constrain keeps the solution orthogonal to the rows of all, and ignores the residual's component along
// them. The rows of unmet must span the constraints that the preconditioner does not already map to zero.
func (s *Method) Constrain(ctx context.Context, all, unmet tile.Dense) (err error) {
	if all.Rows == 0 {
		return nil
	}
	if s.c.plain, err = whiten(ctx, all, all); err != nil || unmet.Rows == 0 {
		return err
	}
	orthonormal, err := whiten(ctx, unmet, unmet)
	if err != nil {
		return err
	}
	rows, images := orthonormal.Transposed(), tile.New[float64](unmet.Rows, unmet.Cols)
	if err := s.Precondition(ctx, images, rows); err != nil {
		return err
	}
	s.c.preconditioned, err = whiten(ctx, rows, images)
	return err
}

// whiten returns imagesᵀ·L⁻ᵀ, where L·Lᵀ = rows·imagesᵀ.
func whiten(ctx context.Context, rows, images tile.Dense) (tile.Dense, error) {
	products, l := tile.New[float64](rows.Rows, rows.Rows), tile.NewLower[float64](ctx, rows.Rows)
	if err := tile.MulT(ctx, products, 1, rows, images); err != nil {
		return tile.Dense{}, err
	}
	if err := tile.Held(products, true).FillLower(ctx, "", l); err != nil {
		return tile.Dense{}, err
	}
	err := chol.Plain(par.Quiet(ctx), l, 0)
	if errors.Is(err, chol.ErrSmallPivot) {
		return tile.Dense{}, errSingular
	}
	v := images.Transposed()
	return v, cmp.Or(err, chol.Forward(ctx, l, v))
}

// subtract subtracts r·V·Vᵀ from dst, which may be r.
func subtract(ctx context.Context, dst, r, v tile.Dense) error {
	if v.Cols == 0 {
		return nil
	}
	along := tile.New[float64](r.Rows, v.Cols)
	return cmp.Or(tile.Mul(ctx, along, 1, r, v), tile.MulT(ctx, dst, -1, along, v))
}
