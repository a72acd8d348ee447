package kern

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kriging"
	"github.com/minnorm/minnorm/internal/multipole"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// Rough returns the kernel, which must have passed Check on d columns, in the form that the multipole solver
// needs. It returns false unless the kernel is radial, in two or three dimensions, and of low smoothness.
// Smoother kernels are too ill-conditioned for a local preconditioner.
func (k Kernel) Rough(d int) (kriging.Kernel, bool) {
	if dims := k.Maps.Dims(d); dims < 2 || dims > 3 {
		return kriging.Kernel{}, false
	}
	switch p := k.Profile(d).(type) {
	case gram.Spline:
		// After a nonlinear warp, the spline would need a trend in the warped columns, but the fit's trend is
		// in the original ones.
		return kriging.Kernel{Profile: p, Degree: p.Power / 2}, p.Power <= 3 && k.Maps.IsLinear()
	case gram.Distance:
		return kriging.Kernel{Profile: p, Degree: -1}, p.Root && len(p.Factor) <= 3
	}
	return kriging.Kernel{}, false
}

// Fast returns the basis as a span that sums by the multipole method of the given order, if that is quicker
// at the rows of x. An order of 0 is the direct sum.
func (b *Basis) Fast(order int, x mat.Matrix) Span {
	rows, _, err := input.Dims("x", x)
	if order == 0 || err != nil {
		return b
	}
	// share is the time of one pair of rows in a direct sum, divided by the multipole method's time per row.
	share := [...]float64{2: 1.0 / 1000, 3: 1.0 / 4000}[b.Rows().Cols]
	const setUp = 20_000 // building the transfer operators takes as long as this many rows
	if share*float64(rows)*float64(b.Size()) < float64(rows+b.Size()+setUp) {
		return b
	}
	return fastBasis{b, order}
}

type fastBasis struct {
	*Basis
	order int
}

// batchRows is large, so that processing the basis's own rows again for each batch costs less than the batch
// does.
func (f fastBasis) batchRows(int) int { return max(2*f.Size(), 1<<20) }

func (f fastBasis) bytes(n int) float64 {
	return f.Basis.bytes(n) + multipole.Bytes(n+f.Size(), f.Rows().Cols)
}

func (f fastBasis) newSum(ctx context.Context, batch Batch, order int) (*multipole.Sum, error) {
	claim := func(bytes float64) error {
		return par.Grow(ctx, fmt.Sprintf("a sum at %d rows", batch.Rows.Rows), f.Basis.bytes(batch.Rows.Rows)+bytes)
	}
	return multipole.New(ctx, f.Profile(), batch.Rows, f.Rows(),
		multipole.Settings{Order: order, Shift: 1, Claim: claim})
}

func (f fastBasis) combine(ctx context.Context, dst tile.Dense, batch Batch, coef tile.Dense) error {
	sum, err := f.newSum(ctx, batch, f.order)
	for t := 0; t < coef.Rows && err == nil; t++ {
		err = sum.Apply(ctx, dst.Row(t), coef.Row(t))
	}
	return err
}

// gradient takes a higher order, since an interpolant's slopes are less accurate than its values.
func (f fastBasis) gradient(ctx context.Context, dst tile.Dense, batch Batch, coef []float64) error {
	sum, err := f.newSum(ctx, batch, f.order+2)
	if err != nil {
		return err
	}
	byAxis := tile.New[float64](dst.Cols, dst.Rows)
	err = sum.Gradient(ctx, byAxis, coef)
	dst.CopyTransposed(byAxis)
	return err
}
