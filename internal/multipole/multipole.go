// Package multipole sums a radial kernel over points in two or three dimensions, in time and memory
// that are linear in their number. It is the Chebyshev multipole method of Fong and Darve.
//
// Points that are near each other are summed directly. Between two boxes that do not touch, the
// kernel is smooth, and is interpolated on a grid of Chebyshev nodes in each.
package multipole

import (
	"context"

	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
)

// Settings say how a sum is approximated.
type Settings struct {
	// Order is the number of nodes along each side of a box. Each extra node divides the error by about 6.
	Order int
	// Shift selects a displacement of the tree. Trees with different shifts share no box faces, so their
	// errors are almost independent.
	Shift int
	// Claim asks for the memory that a sum holds, once its tree shows how much that is.
	Claim func(bytes float64) error
}

// A Sum gives Σⱼ aⱼ·k(xᵢ, zⱼ) at each target xᵢ, for any coefficients aⱼ of the sources zⱼ. It is not safe
// for concurrent use. Its results do not depend on the number of workers.
type Sum struct {
	tree *tree
	near nearField
	far  *farField
}

// Bytes estimates the typical memory of a Sum. points counts the sources and the targets together.
func Bytes(points, dims int) float64 {
	perPoint, transfers := 250.0, 8e6
	if dims == 3 {
		perPoint, transfers = 350, 1e8
	}
	return perPoint*float64(points) + min(transfers, 1e4*float64(points))
}

// NewSymmetric returns the sum whose targets are its sources. As a matrix, it is symmetric to within
// rounding. The points should be distinct, because the time is quadratic in the number of copies of a point.
func NewSymmetric(ctx context.Context, k gram.Profile, points tile.Dense, s Settings) (*Sum, error) {
	origin := offsets(ctx, points)
	both := newCloud(points, origin, false)
	return newSum(ctx, k, both, both, s)
}

// New returns the sum over the sources, evaluated at the targets. Either set may contain repeated points.
func New(ctx context.Context, k gram.Profile, targets, sources tile.Dense, s Settings) (*Sum, error) {
	origin, clouds := offsets(ctx, sources), make([]*cloud, 2)
	err := par.Job{Tasks: 2}.Each(ctx, func(i int) error {
		clouds[i] = newCloud([]tile.Dense{targets, sources}[i], origin, true)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return newSum(ctx, k, clouds[0], clouds[1], s)
}

func newSum(ctx context.Context, k gram.Profile, targets, sources *cloud, s Settings) (*Sum, error) {
	t, err := newTree(ctx, targets, sources, s)
	if err != nil {
		return nil, err
	}
	sum := &Sum{tree: t, near: newNearField(k, t)}
	sum.far, err = newFarField(ctx, k, t, s)
	return sum, err
}

// Apply sets dst to the sum at each target.
func (s *Sum) Apply(ctx context.Context, dst, coef []float64) error {
	return s.evaluate(ctx, tile.Vector(dst), coef, false)
}

// Gradient sets row j of dst to the sum's derivative along axis j, at each target. The sum must come from New.
func (s *Sum) Gradient(ctx context.Context, dst tile.Dense, coef []float64) error {
	return s.evaluate(ctx, dst, coef, true)
}

func (s *Sum) evaluate(ctx context.Context, dst tile.Dense, coef []float64, slopes bool) error {
	e := evaluation{
		weights: s.tree.sources.collect(coef),
		sums:    tile.New[float64](dst.Rows, s.tree.targets.size()),
		slopes:  slopes,
	}
	if err := s.far.add(ctx, e); err != nil {
		return err
	}
	err := s.near.add(ctx, e)
	s.tree.targets.distribute(dst, e.sums)
	return err
}

// An evaluation is the input and the output of a sum, in the tree's order of the points.
type evaluation struct {
	weights []float64
	sums    tile.Dense // one row of values, or with slopes a row for each axis
	slopes  bool
}
