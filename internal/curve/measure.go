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
	"github.com/minnorm/minnorm/internal/tile"
)

const shuffles = 8

// A measurement scores every point at every size, out of sample, on average over shuffles.
// Each matrix has a row for each size, and a column for each point.
type measurement struct {
	sizes                  []int // rising, to the whole pilot
	squares, pivots, wrong tile.Dense
	gain                   float64 // of the whole pilot
}

// ladder returns m/2^(j/2), rounded and rising.
func ladder(m int) (sizes []int) {
	for j := range int(2 * math.Log2(float64(m))) {
		sizes = append(sizes, int(float64(m)/math.Exp2(float64(j)/2)+0.5))
	}
	slices.Reverse(sizes)
	return slices.Compact(sizes)
}

// bytes bounds what a pilot of m rows takes to hold and to measure.
func bytes(ctx context.Context, m, targets int) float64 {
	edge, sizes := tile.Edge(ctx, m), len(ladder(m))
	bands := min(par.Workers(ctx), tile.Count(m, edge))
	return par.MatrixBytes(m, m+5*targets+3*sizes+m/edge) + chol.Bytes(ctx, m) +
		float64(bands)*par.MatrixBytes(edge, m+targets)
}

func (p *pilot) measure(ctx context.Context, src rand.Source) (measurement, error) {
	m := measurement{sizes: ladder(p.size())}
	zeros := func() tile.Dense { return tile.New[float64](len(m.sizes), p.size()) }
	m.squares, m.pivots, m.wrong = zeros(), zeros(), zeros()
	storage, quiet := tile.NewLower[float64](ctx, p.size()), par.Quiet(ctx)
	if err := p.requireDefinite(quiet, storage); err != nil {
		return m, err
	}
	for done := range shuffles {
		par.Report(ctx, "learning curve", done, shuffles)
		s := shuffled{pilot: p, measurement: &m, order: shuffle(src, p.size()), l: storage}
		if err := s.factorise(quiet); err != nil {
			return m, err
		}
		if err := s.score(quiet, done == 0); err != nil {
			return m, err
		}
	}
	par.Report(ctx, "learning curve", shuffles, shuffles)
	return m, nil
}

// shuffle sorts by random keys, which any language can repeat from the same numbers.
func shuffle(src rand.Source, m int) []int {
	keys, order := make([]uint64, m), make([]int, m)
	for i := range keys {
		keys[i], order[i] = src.Uint64(), i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(keys[i], keys[j]) })
	return order
}

// requireDefinite judges the rank as a fit would.
func (p *pilot) requireDefinite(ctx context.Context, storage tile.Lower[float64]) error {
	order := make([]int, p.size())
	for i := range order {
		order[i] = i
	}
	if err := p.source(order).FillLower(ctx, "", storage); err != nil {
		return err
	}
	_, err := chol.Definite(ctx, storage, p.ridge)
	return p.explain(err)
}

func (p *pilot) explain(err error) error {
	if !errors.Is(err, chol.ErrSmallPivot) {
		return err
	}
	return fmt.Errorf("%w: K + Ridge·I is singular to rounding, or not positive definite, on the pilot's %d points, "+
		"so none can be left out; standardise the columns of x, or set a larger Ridge",
		errs.ErrNotInterpolable, p.size())
}

// means returns the mean of each row.
func means(m tile.Dense) []float64 {
	all := make([]float64, m.Rows)
	for i := range all {
		all[i] = floats.Sum(m.Row(i)) / float64(m.Cols)
	}
	return all
}
