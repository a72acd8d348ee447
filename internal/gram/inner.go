package gram

import (
	"context"

	"github.com/minnorm/minnorm/internal/tile"
)

// Inner is a kernel that maps inner products in place.
type Inner func(products []float64)

func (Inner) Copies() int { return 0 }

func (Inner) Prepare(_ context.Context, p, _ *Points) error {
	p.coords = p.Rows
	return nil
}

func (k Inner) filler(ctx context.Context, x, z *Points) tile.Filler {
	return mapProducts(ctx, x, z, func(v []float64, _, _ int) { k(v) })
}
