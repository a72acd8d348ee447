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

// A search looks for the hyperparameters of greatest posterior density.
type search struct {
	table
	layout
	temper  temper
	targets tile.Dense // the non-constant targets, standardised
	// validation, if set, holds rows that the search does not fit. They alone then select the best iterate.
	validation []*block
}

func newSearch(t table, how temper) search {
	if t.x.Rows > fewRows { // a large table is searched only once, and is less prone to overfitting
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

// A point is one iterate of a search.
type point struct {
	parameters []float64
	nu, value  float64
}

// descend optimises the first free parameters by L-BFGS. The steps follow the posterior density, but descend
// returns the iterate that judge scores best, which takes leave-one-out errors into account. The likelihood
// alone can improve by fitting most rows exactly and giving up on the rest. Such a fit overshoots at a
// discontinuity, or isolates difficult rows by their rare values.
func (s search) descend(ctx context.Context, from point, blocks []*block, free, evaluations int) (point, error) {
	best := point{parameters: slices.Clone(from.parameters), nu: from.nu, value: math.Inf(1)}
	trial := slices.Clone(from.parameters)
	objective := func(gradient, head []float64) (float64, error) {
		copy(trial, head)
		value, whole, err := s.objective(ctx, blocks, trial, free, from.nu)
		if copy(gradient, whole); err != nil || math.IsInf(value, 1) {
			return value, err
		}
		judged, err := s.judge(ctx, blocks, point{parameters: trial, nu: from.nu, value: value}, free)
		if judged < best.value {
			best.value = judged
			copy(best.parameters, trial)
		}
		return value, err
	}
	_, err := lbfgs.Minimise(objective, slices.Clone(trial[:free]), lbfgs.Limits{Evaluations: evaluations, Gain: 0.005})
	return best, err
}

// scale optimises the ridge, the column scales and the warps on the given rows, and chooses the best of the
// smoothnesses. It also returns the blocks that its last stage used.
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
		if err != nil {
			return point{}, nil, err
		}
		if at == 0 || found.value < best.value {
			best = found
		}
	}
	return best, blocks, nil
}

// judge returns the score by which descend selects an iterate; lower is better. The objective must just have
// been evaluated at p on these blocks, because judge reads their leave-one-out errors.
func (s search) judge(ctx context.Context, blocks []*block, p point, free int) (float64, error) {
	if s.validation == nil {
		return p.value + s.leaveOneOutLoss(blocks), nil
	}
	value, _, err := s.objective(ctx, s.validation, p.parameters, free, p.nu)
	if err != nil || math.IsInf(value, 1) {
		return math.Inf(1), err
	}
	return s.leaveOneOutLoss(s.validation), nil
}

// leaveOneOutLoss returns the negative log-likelihood of the blocks' latest leave-one-out errors, as normal
// variables with a common variance.
func (s search) leaveOneOutLoss(blocks []*block) float64 {
	squares, count := math.SmallestNonzeroFloat64, 0
	for _, b := range blocks {
		squares, count = squares+floats.Dot(b.Misses, b.capped), count+len(b.weights)*s.targets.Cols
	}
	return float64(count) * math.Log(squares) / 2
}

// run calls scale, and then optimises all the parameters together.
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
