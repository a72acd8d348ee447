package curve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

const shuffles = 8

// A measurement holds the out-of-sample results for every point at every training size, averaged over random
// orders of the pilot: the squared error, the Cholesky pivot and the misclassification rate. Each matrix has
// a row for each size, and a column for each point.
type measurement struct {
	sizes                  []int // increasing, up to the size of the whole pilot
	squares, pivots, wrong tile.Dense
	gain                   float64 // the noise gain of the fit to the whole pilot
}

// ladder returns the training sizes m/2^(j/2) for j = 0, 1, …, rounded and in increasing order. The code
// calls each of them a rung.
func ladder(m int) (sizes []int) {
	for j := range int(2 * math.Log2(float64(m))) {
		sizes = append(sizes, int(float64(m)/math.Exp2(float64(j)/2)+0.5))
	}
	slices.Reverse(sizes)
	return slices.Compact(sizes)
}

// bytes bounds the memory needed to hold and to measure a pilot of m rows.
func bytes(ctx context.Context, m, targets int) float64 {
	edge, sizes := tile.Edge(ctx, m), len(ladder(m))
	bands := min(par.Workers(ctx), tile.Count(m, edge))
	return par.MatrixBytes(m, m+m/6+5*targets+3*sizes+m/edge) + chol.Bytes(ctx, m) +
		float64(bands)*par.MatrixBytes(edge, m+targets+1)
}

func (p *pilot) newMeasurement() measurement {
	sizes := ladder(p.size())
	if p.intercept && sizes[0] == 1 { // leaving out the only row would leave the intercept undefined
		sizes = sizes[1:]
	}
	zeros := func() tile.Dense { return tile.New[float64](len(sizes), p.size()) }
	return measurement{sizes: sizes, squares: zeros(), pivots: zeros(), wrong: zeros()}
}

func (p *pilot) measure(ctx context.Context, src rand.Source) (measurement, error) {
	m := p.newMeasurement()
	par.Report(ctx, "learning curve", 0, shuffles)
	storage := tile.NewLower[float64](ctx, p.size())
	whole := &shuffled[float64]{pilot: p, measurement: &m, order: shuffle(src, p.size()), l: storage}
	condition, err := measureWhole(par.Quiet(ctx), whole)
	if err != nil {
		return m, err
	}
	// The fit to the whole pilot is the same in any order, so the other orders stop at the second largest
	// size.
	part := m.sizes[len(m.sizes)-2]
	if p.suitsSingle(m, condition) {
		return m, measureParts(ctx, p, &m, src, tile.NewLower[float32](ctx, part))
	}
	return m, measureParts(ctx, p, &m, src, storage.Leading(part))
}

func measureParts[T simd.Float](ctx context.Context, p *pilot, m *measurement, src rand.Source, l tile.Lower[T]) error {
	for done := 1; done < shuffles; done++ {
		par.Report(ctx, "learning curve", done, shuffles)
		s := shuffled[T]{pilot: p, measurement: m, order: shuffle(src, p.size()), l: l}
		if err := s.measurePart(par.Quiet(ctx)); err != nil {
			return err
		}
	}
	par.Report(ctx, "learning curve", shuffles, shuffles)
	return nil
}

// suitsSingle reports whether float32 would be faster and accurate enough. Its rounding error must be far
// below both the measured errors and the pivots minus the ridge.
func (p *pilot) suitsSingle(m measurement, condition float64) bool {
	const fewest, worstCondition, leastShare = 1200, 1e6, 1e-4
	top := len(m.sizes) - 1
	return p.size() >= fewest && tile.SingleIsFaster() && condition <= worstCondition &&
		means(m.squares)[top] >= leastShare*math.Pow(simd.Largest(p.y.Data), 2) &&
		slices.Min(m.pivots.Row(top))-p.ridge >= leastShare*(1+p.ridge)
}

// shuffle returns a random permutation. It sorts by random keys, so that a program in any language can
// reproduce the permutation from the same random numbers.
func shuffle(src rand.Source, m int) []int {
	keys, order := make([]uint64, m), make([]int, m)
	for i := range keys {
		keys[i], order[i] = src.Uint64(), i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(keys[i], keys[j]) })
	return order
}

func (p *pilot) explain(err error) error {
	if !errors.Is(err, chol.ErrSmallPivot) {
		return err
	}
	return fmt.Errorf("%w: K + Ridge·I is singular to rounding, or not positive definite, on the pilot's %d points, "+
		"so its leave-one-out errors cannot be computed; set a larger Ridge%s",
		errs.ErrNotInterpolable, p.size(), p.remedy)
}

// means returns the mean of each row.
func means(m tile.Dense) []float64 {
	return vec.Generate(m.Rows, func(i int) float64 { return floats.Sum(m.Row(i)) / float64(m.Cols) })
}
