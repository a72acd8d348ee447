package learn

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/gram"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/nearest"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// neighbours is the number of training rows that a variance is conditioned on.
const neighbours = 64

// A kriging gives the variance of a Gaussian process at a point, given the nearest training rows.
// That is a little above the variance given all rows, and needs no n×n matrix.
type kriging struct {
	basis *kern.Basis
	noise []float64
	tree  func() *nearest.Tree // builds the tree on its first call
}

func newKriging(basis *kern.Basis, noise []float64) kriging {
	tree := sync.OnceValue(func() *nearest.Tree { return nearest.New(basis.Rows()) })
	return kriging{basis: basis, noise: noise, tree: tree}
}

// variances sets dst to the variance at each of the mapped points. If own is not nil, the points are
// those training rows, and each is left out of its own neighbours.
func (k kriging) variances(ctx context.Context, dst []float64, points tile.Dense, own []int) error {
	const band = 16
	rows, tree, profile := k.basis.Rows(), k.tree(), k.basis.Profile()
	job := par.Job{Tasks: tile.Count(points.Rows, band), Flops: 1e6 * float64(points.Rows)}
	inner := tile.WithEdge(par.WithWorkers(par.Quiet(ctx), 1), neighbours+2)
	return job.Run(ctx, func(*par.Worker) par.Task {
		search, l := tree.NewSearch(), local{profile: profile}
		return func(task int) (err error) {
			for i := task * band; i < min((task+1)*band, points.Rows) && err == nil; i++ {
				near := search.Nearest(points.Row(i), neighbours+1, math.MaxInt)
				if own != nil {
					near = slices.DeleteFunc(near, func(row int) bool { return row == own[i] })
				}
				dst[i], err = l.variance(inner, rows, k.noise, near[:min(len(near), neighbours)], points.Row(i))
			}
			return err
		}
	})
}

// local is one goroutine's scratch space for a variance.
type local struct {
	profile                gram.Profile
	points, sides, scratch tile.Dense
	system                 tile.Lower[float64]
}

// variance returns k(0) − uᵀA⁻¹u + (1 − 1ᵀA⁻¹u)²/(1ᵀA⁻¹1), where A is the neighbours' kernel matrix
// with their noise, and u has their kernel values with x. The last term is for the unknown mean.
func (l *local) variance(
	ctx context.Context, rows tile.Dense, noise []float64, near []int, x []float64,
) (float64, error) {
	m := len(near)
	if l.system.N != m {
		l.system = tile.NewLower[float64](ctx, m)
	}
	// Centre the rows on the nearest one, so that distances computed from inner products suffer no
	// cancellation, however far away x is.
	l.points.Reshape(m, rows.Cols).CopyRows(rows, near)
	u, ones, norms := l.sides.Reshape(3, m).Row(0), l.sides.Row(1), l.sides.Row(2)
	for i := range m {
		row := l.points.Row(i)
		u[i] = min(gram.SquaredDistance(row, x), math.MaxFloat64)
		floats.Sub(row, rows.Row(near[0]))
		ones[i], norms[i] = 1, simd.Dot(row, row)
	}
	a := l.system.Tile(0, 0).Zero()
	tile.NewOps[float64]().MulLower(a, 1, l.points)
	for i := range m {
		if squares := a.Row(i)[:i]; simd.Distances(squares, norms, norms[i], 1e-4) {
			for j, square := range squares {
				if simd.Near(square, norms[i]+norms[j], 1e-4) {
					squares[j] = gram.SquaredDistance(l.points.Row(i), l.points.Row(j))
				}
			}
		}
		clear(a.Row(i)[i:])
	}
	l.profile.Values(a.Data[:m*m], l.scratch.Reshape(m, m).Data)
	l.profile.Values(u, norms)
	for i, row := range near {
		a.Row(i)[i] += noise[row]
	}
	if _, err := chol.Dropping(ctx, l.system, 1e-12); err != nil {
		return 0, err
	}
	tile.NewOps[float64]().SolveT(l.sides.RowRange(0, 2), a)
	missed := 1 - simd.Dot(ones, u)
	return max(1-simd.Dot(u, u), 0) + missed*missed/simd.Dot(ones, ones), nil
}
