package ridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// Select returns the first fit of least leave-one-out error, and that error for each kernel and
// ridge: its mean over the targets, or +Inf where there is none.
func Select(
	ctx context.Context, kernels []kern.Kernel, x, y mat.Matrix, ridges []float64, o Options,
) (best Fit, _ tile.Dense, _ error) {
	n, d := x.Dims()
	_, targets := y.Dims()
	for i, k := range kernels {
		if err := k.Check(d); err != nil {
			return Fit{}, tile.Dense{}, fmt.Errorf("%w (at kernels[%d])", err, i)
		}
	}
	needs := PathNeeds(targets, len(ridges)+1)
	needs.Other = 2*par.MatrixBytes(n, d) + par.MatrixBytes(len(kernels), len(ridges)) // the best fit's rows
	table, least := tile.New[float64](len(kernels), len(ridges)), math.Inf(1)
	copy(table.Data, slices.Repeat([]float64{least}, len(table.Data)))

	var failure error // the first, in case all fail
	for i, k := range kernels {
		steps, err := pathOf(par.Quiet(ctx), k, x, y, ridges, o, needs)
		if err != nil && (ctx.Err() != nil || errors.Is(err, errs.ErrTooLarge)) {
			return Fit{}, tile.Dense{}, err
		}
		for j, step := range steps {
			if err = cmp.Or(err, step.Unscored); step.LeaveOneOut == nil {
				continue
			}
			table.Row(i)[j] = stat.Mean(step.LeaveOneOut, nil)
			if table.Row(i)[j] < least {
				best, least = step.Fit, table.Row(i)[j]
			}
		}
		failure = cmp.Or(failure, err)
		par.Report(ctx, "kernels", i+1, len(kernels))
	}
	if best.Basis == nil {
		failure = cmp.Or(failure, input.Finite("the leave-one-out error", least))
		return Fit{}, tile.Dense{}, fmt.Errorf("%w; no other kernel or ridge has a fit either", failure)
	}
	return best, table, nil
}

func pathOf(
	ctx context.Context, k kern.Kernel, x, y mat.Matrix, ridges []float64, o Options, needs Needs,
) ([]Step, error) {
	s, err := NewSystem(ctx, k, x, o, needs)
	if err != nil {
		return nil, err
	}
	return s.Path(ctx, y, ridges)
}
