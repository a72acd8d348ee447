package ridge

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// A route is one way to solve a problem.
type route interface {
	// suits reports whether the route fits in memory, and is likely to pay.
	suits(ctx context.Context, p *problem) bool
	// solve returns errGaveWay to leave the problem to the next route.
	solve(ctx context.Context, p *problem) (solution, error)
}

var errGaveWay = errors.New("ridge: the route gave way to the next")

// routes are tried in order. The last suits every problem, and never gives way.
var routes = []route{iterative{}, mixed{}, direct{}}

// A problem is a system with its targets, on its way down the routes.
type problem struct {
	System
	targets targets
	// filled is the Gram matrix, if an earlier route has left it for the next.
	filled filled
}

// Fit solves for y, which has a row for each of the system's.
func (s System) Fit(ctx context.Context, y mat.Matrix) (Fit, error) {
	t, err := s.readTargets(ctx, y)
	if err != nil {
		return Fit{}, err
	}
	best, err := (&problem{System: s, targets: t}).solve(ctx)
	if err != nil {
		return Fit{}, err
	}
	return s.finish(ctx, t, best)
}

// fill stores the Gram matrix, unless an earlier route has.
func (p *problem) fill(ctx context.Context) (err error) {
	if p.filled.N > 0 {
		return nil
	}
	p.filled, err = p.fillIn(ctx, tile.NewLower[float64](ctx, p.basis.Size()))
	return err
}

// claim raises the call's claim. While nothing large is held, it can wait like a first one.
func (p *problem) claim(ctx context.Context, what string, bytes float64) error {
	if p.filled.N > 0 {
		return par.Grow(ctx, what, bytes)
	}
	return par.Claim(ctx, what, bytes)
}

func (p *problem) solve(ctx context.Context) (best solution, err error) {
	for _, r := range routes {
		if r.suits(ctx, p) {
			best, err = r.solve(ctx, p)
			if !errors.Is(err, errGaveWay) {
				break
			}
		}
	}
	return best, err
}

// A filled is the Gram matrix in storage.
type filled struct {
	tile.Lower[float64]
	diagonal  []float64        // of K, or what stands for it where that is no measure of its entries
	deflation *trend.Deflation // if the storage holds that in place of K
}

func (s System) fillIn(ctx context.Context, storage tile.Lower[float64]) (filled, error) {
	err := s.gram.FillLower(ctx, "Gram matrix", storage)
	return filled{Lower: storage, diagonal: storage.Diagonal()}, err
}

// deflate readies the storage for Cholesky, if there is a trend and that has not been done.
func (s System) deflate(ctx context.Context, f *filled) (err error) {
	if s.span == nil || f.deflation != nil {
		return nil
	}
	f.deflation, err = s.span.Deflate(ctx, f.Lower)
	if err == nil && !s.basis.Kernel.IsSemidefinite() {
		f.diagonal = f.deflation.Sizes
	}
	return err
}
