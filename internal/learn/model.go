// Package learn fits a table of raw data with no hyperparameters for the caller to choose. It learns a Matérn
// kernel's metric, smoothness and ridge by maximum likelihood, fits with those, and calibrates intervals or
// probabilities on rows that were left out. docs/adaptive.md describes the method.
package learn

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/metric"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/ridge"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Model is what a regressor and a classifier share. It is immutable.
type Model struct {
	Gaps      Gaps
	Fit       ridge.Fit // fitted to the imputed rows
	Relevance []float64
}

// Kernel returns the fit's kernel, for rows that have no missing value.
func (m Model) Kernel() kern.Kernel {
	k := m.Fit.Basis.Kernel
	k.Maps = metric.Chain{k.Maps[0].Leading(m.Gaps.Cols)}
	return k
}

// leftOut holds out-of-sample predictions at some of a table's rows.
type leftOut struct {
	rows        []int
	predictions tile.Dense
}

// learnt is a model with what its calibration needs.
type learnt struct {
	Model
	leftOut
	// unseen holds predictions at the same rows, under hyperparameters that were also chosen without those
	// rows. That matters only in a small table; in a larger one, unseen equals predictions.
	unseen tile.Dense
	noise  []float64 // each row's noise variance, relative to the kernel's variance of 1
}

// mostFactorised is the largest number of rows that get exact leave-one-out predictions. With more rows, a
// second iterative fit with some rows held out is cheaper than inverting a Cholesky factor.
const mostFactorised = 8000

func (t table) learn(ctx context.Context, how temper) (l learnt, err error) {
	s := newSearch(t, how)
	found, byFolds, err := s.choose(ctx)
	if err != nil {
		return learnt{}, err
	}
	l = learnt{Model: Model{Gaps: t.gaps, Relevance: s.relevance(s.mapping(found))}, noise: s.noise(found)}
	if t.x.Rows <= mostFactorised {
		l.rows = vec.Indices(t.x.Rows)
		l.Fit, l.predictions, err = s.fitAndLeaveOut(ctx, found)
	}
	if t.x.Rows > mostFactorised || errors.Is(err, errs.ErrTooLarge) && byFolds.Rows == 0 {
		if l.leftOut, err = s.holdOut(ctx, found); err == nil {
			l.Fit, err = s.fit(ctx, found)
		}
	}
	if l.unseen = byFolds; byFolds.Rows == 0 {
		l.unseen = l.predictions
	}
	return l, err
}

// choose searches for the hyperparameters. For a small table it also returns crossFit's predictions.
func (s search) choose(ctx context.Context) (found setting, _ tile.Dense, err error) {
	n, smoothnesses := s.x.Rows, []float64{0.5, 1.5, math.Inf(1)}
	if n > mostFactorised { // the iterative solver would converge too slowly with a Gaussian kernel
		smoothnesses = []float64{0.5, 1.5, 2.5}
	}
	if len(s.columns) == 0 || s.targets.Cols == 0 {
		return s.setting(s.means, 0, 1.5), tile.Dense{}, ctx.Err()
	}
	blocks := min(tile.Count(2*n, blockRows), 2*mostBlocks) + 4
	each, atOnce := float64(blocks)*s.blockBytes(min(n, blockRows)), 1
	if n <= fewRows {
		each = float64(2*tile.Count(n, blockRows)) * s.blockBytes(min(n, blockRows))
		atOnce = max(int(min((float64(par.MaxBytes(ctx))-s.held)/each, float64(min(par.Workers(ctx), folds)))), 1)
	}
	if err := par.Grow(ctx, "the search for a kernel", s.held+float64(atOnce)*each); err != nil {
		return setting{}, tile.Dense{}, err
	}
	if n <= fewRows {
		return s.crossFit(ctx, smoothnesses, atOnce)
	}
	rows := s.searched
	// With hundreds of columns, the column scales can overfit even thousands of rows, so some rows are held
	// out for validation.
	if len(s.columns) > mostMixed && len(rows) > fewRows {
		rng, held := rand.New(rand.NewPCG(1, 4)), min(len(rows)/4, 2*blockRows)
		rows = shuffled(rng, rows)
		rows, s.validation = rows[held:], s.newBlocks(randomBlocks(rng, rows[:held], 2))
	}
	found, err = s.run(ctx, rows, smoothnesses)
	return found, tile.Dense{}, err
}

// Predict returns the fit at each row of x, which may have missing values.
func (m Model) Predict(ctx context.Context, x mat.Matrix) (tile.Dense, error) {
	rows, err := m.read(ctx, x)
	if err != nil {
		return tile.Dense{}, err
	}
	return m.Fit.Predict(ctx, rows)
}

func (m Model) read(ctx context.Context, x mat.Matrix) (*mat.Dense, error) {
	if m.Fit.Basis == nil {
		return nil, errs.ErrZeroValue
	}
	return m.Gaps.read(ctx, x)
}

// Gradient returns the gradient of one target's fit at each row of x. Its entry for a missing value is zero.
func (m Model) Gradient(ctx context.Context, x mat.Matrix, target int) (tile.Dense, error) {
	rows, err := m.read(ctx, x)
	if err != nil {
		return tile.Dense{}, err
	}
	gradients, err := m.Fit.Gradient(ctx, rows, target)
	if err != nil {
		return tile.Dense{}, err
	}
	for i := range gradients.Rows {
		for at, j := range m.Gaps.Columns {
			if rows.At(i, m.Gaps.Cols+at) != 0 {
				gradients.Row(i)[j] = 0
			}
		}
	}
	return gradients.ColRange(0, m.Gaps.Cols).Clone(), nil
}
