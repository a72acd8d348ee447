package ridge

import (
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// targets holds the columns of y as rows, each divided by a power of two so
// that its squares neither overflow nor vanish. They are weighted, and have lost
// their least-squares trend.
type targets struct {
	given  tile.Dense // y itself
	scaled tile.Dense
	units  []float64
	trend  tile.Dense // the coefficients of what they lost
	// lengths are what errors are measured against. With a trend they are those about
	// the mean, so that an offset in y changes nothing.
	lengths []float64
}

func (s System) readTargets(ctx context.Context, y mat.Matrix) (targets, error) {
	given, err := input.Borrow(ctx, "y", y)
	if err != nil {
		return targets{}, err
	}
	return s.newTargets(ctx, given)
}

func (s System) newTargets(ctx context.Context, given tile.Dense) (targets, error) {
	t := targets{given: given, scaled: s.Keep(given.Transposed()), trend: tile.New[float64](given.Cols, s.span.Size())}
	for i := range given.Cols {
		t.units = append(t.units, simd.Normalise(t.scaled.Row(i)))
		if s.span != nil {
			t.trend.Row(i)[0] = trend.Centre(t.scaled.Row(i), s.Roots)
		}
	}
	t.lengths = lengths(s.Weigh(t.scaled))
	return t, s.span.Extract(ctx, t.trend, t.scaled)
}

func (t targets) count() int { return len(t.units) }

func lengths(m tile.Dense) []float64 {
	all := make([]float64, m.Rows)
	for i := range all {
		all[i] = floats.Norm(m.Row(i), 2)
	}
	return all
}
