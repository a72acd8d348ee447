// Package curve forecasts a fit's test error at any number of rows, from a smaller sample called the pilot.
//
// Let s be the mean Cholesky pivot after n training rows. The noise gain is then V = −d log s/d log n, and
// the test error is (1 + V)·B, where B decreases towards the noise variance. V and B are measured on nested
// subsets of the pilot, and extrapolated separately. docs/mathematics.md has the formulas.
package curve

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
	"github.com/minnorm/minnorm/internal/vec"
)

const leastRows = 50

// A pilot is the caller's sample, as a list of points. With no ridge, equal rows are merged into one point.
// The Gram matrix and the targets are divided by powers of two, so that no square overflows.
type pilot struct {
	gram   tile.Dense // between the caller's rows
	ridge  float64
	points [][]int    // the caller's rows that make up each point
	y      tile.Dense // a row for each of the caller's rows
	means  tile.Dense // the mean of y over each point's rows
	unit   float64    // the power of two by which y was divided
	labels labels
	remedy string // advice to give if the Gram matrix is numerically singular

	intercept bool
	targets   tile.Dense // the right-hand sides: means, or with an intercept the centred means and a 1
}

func readPilot(ctx context.Context, f Fit, x, y mat.Matrix) (*pilot, error) {
	m, targets := y.Dims()
	if m < leastRows {
		return nil, fmt.Errorf("%w: x has %d rows, and a pilot sample needs at least %d", errs.ErrShape, m, leastRows)
	}
	basis, err := kern.NewBasis(ctx, f.Kernel, "x", x, bytes(ctx, m, targets))
	if err != nil {
		return nil, err
	}
	values, err := input.Own(ctx, "y", y)
	if err := cmp.Or(err, basis.CheckDefaultScale(ctx)); err != nil {
		return nil, err
	}
	gram := tile.New[float64](m, m)
	if err := basis.Gram().Fill(ctx, "Gram matrix", gram); err != nil {
		return nil, err
	}
	if err := tame(ctx, gram, basis, f, bytes(ctx, m, targets)); err != nil {
		return nil, basis.Advise(err)
	}
	p, err := newPilot(ctx, gram, values, f.Ridge, basis.Remedy())
	if err == nil && f.Intercept {
		p.freeIntercept()
	}
	return p, err
}

// freeIntercept appends the constant 1 as the last target. The fit with an intercept is the fit to y minus a
// multiple of the fit to 1. Adding a constant to y or to the kernel does not change its residuals.
func (p *pilot) freeIntercept() {
	p.intercept = true
	columns := tile.New[float64](p.y.Cols+1, p.size()).CopyTransposed(p.means)
	for t := range p.y.Cols {
		trend.Centre(columns.Row(t), nil)
	}
	floats.AddConst(1, columns.Row(p.y.Cols))
	p.targets = columns.Transposed()
	floats.AddConst(1/float64(p.size()), p.gram.Data) // without this, centred rows make a linear kernel singular
}

// tame recomputes the Gram matrix if its rounding error would swamp the ridge, and the kernel has explicit
// features. The ridge has almost no effect on a direction in feature space that is vastly larger than the
// next, and that stays true when the ratio is reduced to gap. So tame shrinks such directions, and every
// subset of the rows has the same fit as before.
func tame(ctx context.Context, gram tile.Dense, basis *kern.Basis, f Fit, held float64) error {
	const gap = 3e3 // the ridge then shrinks such a direction by only about 1e-7
	m, count := gram.Rows, f.Kernel.FeatureCount(gram.Rows, basis.Cols)
	if f.Ridge == 0 || count == 0 || 1e3*scalar.Epsilon*float64(m)*simd.Largest(gram.Data) < f.Ridge {
		return nil
	}
	held += basis.Bytes() + f.Kernel.FeatureBytes(m, basis.Cols)
	held += qr.Bytes(ctx, m, count+1) + 3*par.MatrixBytes(m, count+1)
	if err := par.Grow(ctx, fmt.Sprintf("a pilot of %d rows and %d features", m, count), held); err != nil {
		return err
	}
	table, err := basis.Features().Problem(ctx, basis)
	if err != nil {
		return err
	}
	factor, err := qr.New(ctx, table.WithIntercept(f.Intercept))
	if err != nil {
		return err
	}
	graded, err := factor.Graded(ctx)
	if err != nil {
		return err
	}
	columns := graded.Transposed()
	sizes := vec.Generate(columns.Rows, func(k int) float64 { return floats.Norm(columns.Row(k), 2) })
	root := math.Sqrt(f.Ridge * float64(m))
	scales := vec.Compressed(append(sizes, root), gap, gap*root)
	for k, size := range sizes {
		scales[k] = evidence.Share(scales[k], size)
	}
	tile.ScaleCols(graded, scales)
	return tile.Outer(graded).Fill(ctx, "", gram)
}

// newPilot takes ownership of the Gram matrix and y.
func newPilot(ctx context.Context, gram, y tile.Dense, ridge float64, remedy string) (*pilot, error) {
	p := &pilot{gram: gram, y: y, labels: newLabels(y), remedy: remedy}
	p.unit, p.ridge = simd.Normalise(y.Data), ridge/simd.Normalise(gram.Data)
	if !input.IsFinite(p.ridge * p.ridge) {
		return nil, fmt.Errorf("%w: Ridge %g is so large relative to the kernel's values that it overflows; "+
			"lower Ridge, or rescale the kernel", errs.ErrNotFinite, ridge)
	}
	err := input.EachRow(ctx, gram, func(i int) error {
		at := len(p.points)
		if ridge == 0 {
			at = p.pointOf(i)
		}
		if at == len(p.points) {
			p.points = append(p.points, nil)
		}
		p.points[at] = append(p.points[at], i)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if p.size() < leastRows {
		return nil, fmt.Errorf("%w: the kernel distinguishes only %d of the %d rows of x, and a pilot sample "+
			"needs at least %d; add rows, or set a Ridge%s", errs.ErrShape, p.size(), gram.Rows, leastRows, remedy)
	}
	p.means = tile.New[float64](p.size(), y.Cols)
	for at, rows := range p.points {
		for _, i := range rows {
			floats.Add(p.means.Row(at), y.Row(i))
		}
		floats.Scale(1/float64(len(rows)), p.means.Row(at))
	}
	p.targets = p.means
	return p, nil
}

func (p *pilot) size() int { return len(p.points) }

// pointOf returns the first point whose distance from row i in the kernel's feature space is within rounding
// of zero, or else the index for a new point. Using that distance also handles a precomputed kernel, and a
// kernel that ignores the lengths of rows.
func (p *pilot) pointOf(i int) int {
	const rounding = 16 * scalar.Epsilon
	row := p.gram.Row(i)
	near := func(value float64) bool { return math.Abs(value-row[i]) <= rounding*row[i] }
	for at, rows := range p.points {
		if j := rows[0]; near(row[j]) && near(p.gram.Row(j)[j]) {
			return at
		}
	}
	return len(p.points)
}

// score returns the mean squared error and the misclassification rate over a point's rows, given the residual
// of their mean target.
func (p *pilot) score(point int, residual, scratch []float64) (square, wrong float64) {
	rows := p.points[point]
	for _, i := range rows {
		floats.SubTo(scratch, p.y.Row(i), p.means.Row(point))
		floats.Add(scratch, residual)
		square += floats.Dot(scratch, scratch)
		floats.SubTo(scratch, p.y.Row(i), scratch)
		floats.Scale(p.unit, scratch)
		if p.labels.misses(i, scratch) {
			wrong++
		}
	}
	return square / float64(len(rows)), wrong / float64(len(rows))
}
