package ridge

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/tile"
)

// LeaveOneOut returns, in row i, the prediction at xᵢ of the fit to the other rows.
func (f *Factor) LeaveOneOut(ctx context.Context, y mat.Matrix) (tile.Dense, error) {
	t, err := f.readTargets(ctx, y, Needs{LeaveOneOut: true})
	if err := cmp.Or(err, f.canLeaveOneOut()); err != nil {
		return tile.Dense{}, err
	}
	misses, err := f.leaveOneOutMisses(ctx, t)
	if err != nil {
		return tile.Dense{}, err
	}
	predictions := f.system.Spread(misses).Transposed()
	for i := range predictions.Rows {
		for j, unit := range t.units {
			predictions.Row(i)[j] = (predictions.Row(i)[j] + t.given.Row(i)[j]/unit) * unit
		}
	}
	if err := f.predictDropped(ctx, predictions, t); err != nil {
		return tile.Dense{}, err
	}
	return predictions, input.FiniteResult("the leave-one-out prediction", predictions)
}

func (f *Factor) canLeaveOneOut() error {
	if s := f.system; s.span != nil && s.span.Essential >= 0 {
		return fmt.Errorf("%w: row %d cannot be left out, as the others do not determine the trend; "+
			"add rows, or take a smaller trend", errs.ErrArgument, s.Place(s.span.Essential))
	}
	return f.requireFullRank("leave-one-out")
}

// predictDropped sets the rows of no weight, which the fit to all has left out already.
func (f *Factor) predictDropped(ctx context.Context, predictions tile.Dense, t targets) error {
	dropped := f.system.Dropped()
	if dropped == nil {
		return nil
	}
	fit, err := f.fit(ctx, t)
	if err != nil {
		return err
	}
	values, err := fit.Predict(ctx, input.Adopt(f.system.unused))
	for from := range values.Rows {
		copy(predictions.Row(dropped[from]), values.Row(from))
	}
	return err
}

// leaveOneOutMisses returns each prediction less its target, laid out and
// scaled as the targets are, but not weighted.
func (f *Factor) leaveOneOutMisses(ctx context.Context, t targets) (tile.Dense, error) {
	misses, factors, err := f.inverse.leaveOneOut(ctx, t)
	if err != nil {
		return tile.Dense{}, f.system.basis.Advise(err)
	}
	for i, v := range factors {
		factors[i] = -1 / v / f.system.Root(i)
	}
	tile.ScaleCols(misses, factors)
	return misses, nil
}
