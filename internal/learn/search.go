package learn

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/lbfgs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// A search looks for the setting of greatest posterior density.
type search struct {
	table
	layout
	temper  temper
	targets tile.Dense // those that vary, standardised
}

func newSearch(t table, how temper) search {
	if t.x.Rows > fewRows { // which is searched only once, and has less to fear from overfitting
		how.scales, how.warps, how.all = 2*how.scales, 2*how.warps, 2*how.all
	}
	targets, varying := t.y.Transposed(), []int(nil)
	for i := range targets.Rows {
		if _, varies := standardise(targets.Row(i)); varies {
			varying = append(varying, i)
		}
	}
	l := newLayout(describeColumns(t.x), how)
	return search{table: t, layout: l, temper: how, targets: targets.Gather(varying).Transposed()}
}

// A point is a place on the way of a search.
type point struct {
	parameters []float64
	nu, value  float64
}

// descend frees so many of the parameters.
func (s search) descend(ctx context.Context, from point, blocks []*block, free, evaluations int) (to point, err error) {
	to = point{parameters: slices.Clone(from.parameters), nu: from.nu}
	trial := slices.Clone(from.parameters)
	objective := func(gradient, head []float64) (float64, error) {
		copy(trial, head)
		value, whole, err := s.objective(ctx, blocks, trial, free, from.nu)
		copy(gradient, whole)
		return value, err
	}
	limits := lbfgs.Limits{Evaluations: evaluations, Gain: 0.005}
	to.value, err = lbfgs.Minimise(objective, to.parameters[:free], limits)
	return to, err
}

// scale finds the ridge, the columns' scales and their warps on some rows, and the best of the
// smoothnesses. It returns the blocks that it ended on.
func (s search) scale(
	ctx context.Context, rows []int, smoothnesses []float64,
) (best point, blocks []*block, err error) {
	rng := rand.New(rand.NewPCG(1, 1))
	blocks = s.newBlocks(randomBlocks(rng, rows, 2))
	best = point{parameters: s.means, nu: 1.5}
	if best, err = s.descend(ctx, best, blocks, s.common, 8); err != nil {
		return point{}, nil, err
	}
	par.Report(ctx, "search", 1, 3+len(smoothnesses))
	if best, err = s.descend(ctx, best, blocks, s.scales, s.temper.scales); err != nil {
		return point{}, nil, err
	}
	if len(rows) > blockRows {
		cells, err := s.cells(ctx, rng, rows, s.setting(best.parameters, s.scales, best.nu))
		if err != nil {
			return point{}, nil, err
		}
		blocks = s.newBlocks(cells)
	}
	start := best
	for at, nu := range smoothnesses {
		par.Report(ctx, "search", 2+at, 3+len(smoothnesses))
		start.nu = nu
		found, err := s.descend(ctx, start, blocks, s.warps, s.temper.warps)
		if err == nil && len(smoothnesses) > 1 {
			found.value, err = s.judge(ctx, found, blocks)
		}
		if err != nil {
			return point{}, nil, err
		}
		if at == 0 || found.value < best.value {
			best = found
		}
	}
	return best, blocks, nil
}

// judge adds to a point's value that of its leave-one-out errors, as a likelihood of equal variances.
// The likelihood alone favours a smooth kernel that is exact on most rows, however far it overshoots
// at a jump.
func (s search) judge(ctx context.Context, p point, blocks []*block) (float64, error) {
	value, _, err := s.objective(ctx, blocks, p.parameters, s.warps, p.nu)
	if err != nil || math.IsInf(value, 1) {
		return value, err
	}
	squares, count := math.SmallestNonzeroFloat64, 0
	for _, b := range blocks {
		squares, count = squares+floats.Dot(b.Misses, b.weights), count+len(b.weights)*s.targets.Cols
	}
	return value + float64(count)*math.Log(squares)/2, nil
}

// run is scale, and then frees all the parameters.
func (s search) run(ctx context.Context, rows []int, smoothnesses []float64) (setting, error) {
	best, blocks, err := s.scale(ctx, rows, smoothnesses)
	if err == nil {
		par.Report(ctx, "search", 2+len(smoothnesses), 3+len(smoothnesses))
		best, err = s.descend(ctx, best, blocks, s.all, s.temper.all)
	}
	if err != nil {
		return setting{}, err
	}
	par.Report(ctx, "search", 3+len(smoothnesses), 3+len(smoothnesses))
	return s.setting(best.parameters, s.all, best.nu), nil
}

func (s search) newBlocks(lists [][]int) (blocks []*block) {
	for _, rows := range lists {
		blocks = append(blocks, s.newBlock(rows))
	}
	return blocks
}
