package ridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/smoother"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// A route is one way to solve a system.
type route interface {
	// estimate returns the route's time and memory, given that room bytes are available. It returns false if
	// the route cannot solve a system of this shape.
	estimate(ctx context.Context, s shape, room float64) (cost, bool)
	// solve returns a candidate with its residual measured. The caller decides whether to accept it.
	solve(ctx context.Context, p *problem) (candidate, error)
}

// routes is ordered from the quickest to the one that tolerates the worst conditioning.
var routes = []route{
	sweeps{}, nearLinear{}, iterative{}, mixed{}, cholesky{}, bordered{}, normalEquations{}, featureQR{},
}

// A shape is what is known of a system before its rows are read.
type shape struct {
	kernel              kern.Kernel
	rows, cols          int
	monomials, features int // the number of terms in the trend, and of features of the kernel
	options             Options
	needs               Needs
}

// A cost is the bytes that a route needs, and the seconds that it takes once the Gram matrix is filled. The
// times were measured on two cores with AVX-512, and only their ratios are used. The benchmark program's
// suite "auto" checks the choices that follow from them.
type cost struct {
	bytes, seconds float64
	beside         float64 // the bytes that an earlier route leaves allocated, and this one does not use
}

type plannedRoute struct {
	route
	cost
}

// plan lists the routes to try, in order. The last applicable route is always included. An earlier one is
// included only if it is quicker than the next in the plan, and either fits in memory or needs no more than
// that one.
func (s shape) plan(ctx context.Context, room float64) (plan []plannedRoute) {
	for _, r := range slices.Backward(routes) {
		c, serves := r.estimate(ctx, s, room)
		if serves && (plan == nil || c.seconds < plan[0].seconds && c.bytes <= max(room, plan[0].bytes)) {
			plan = slices.Insert(plan, 0, plannedRoute{route: r, cost: c})
		}
	}
	return plan
}

// A candidate is a solution for the scaled targets that has not yet been accepted, with the measurements of
// its accuracy. Each matrix has a row for each target.
type candidate struct {
	evidence.Fit
	coef  tile.Dense
	rest  tile.Dense // y − (K + Ridge·I)a
	norms []float64  // √(aᵀKa)
	trend tile.Dense // the coefficients of the trend
	// If features is set, predictions use these weights on the features in place of coef.
	features *kern.Features
	weights  tile.Dense
	// A spline in one dimension predicts from pieces instead. Its route also supplies yᵀa in energies,
	// because computing that from coef would lose accuracy.
	pieces   *smoother.Pieces
	energies []float64

	condition float64
	passes    int
	order     int       // of the multipole method that predicts, or 0
	diagonal  []float64 // of the Gram matrix, if the route worked on that
	factor    *Factor   // if the route made one
	// gaveUp says why the route has no answer. It is the error if no other route is left.
	gaveUp error
	// isLastWord marks a route that is meant for more rows than the later routes can hold. If they run out of
	// memory, this route's result or error is returned, and not ErrTooLarge.
	isLastWord bool
	isAtFloor  bool // rounding stopped the iteration, and would stop a slower one too
}

// A problem is a system with its targets, and the state that the routes of a plan share. It may have no
// targets.
type problem struct {
	System
	targets targets
	// rival is the seconds that the next route would take. It is 0 if there is none.
	rival float64

	// The next route reuses the storage of the last. It holds the Gram matrix if filled is set.
	storage    tile.Lower[float64]
	filled     bool
	diagonal   []float64        // of K, or deflation.Sizes if K's diagonal does not bound its entries
	deflation  *trend.Deflation // set if the storage holds the deflated matrix in place of K
	gramFactor *Factor          // if a route has made one
}

// solve tries the routes in order, until one gives a candidate that the later routes could not improve.
func (p *problem) solve(ctx context.Context) (best candidate, err error) {
	for at, r := range p.routes {
		if p.rival = 0; at+1 < len(p.routes) {
			p.rival = p.routes[at+1].seconds
		}
		if at > 0 {
			what := fmt.Sprintf("a fit to %d rows that the quicker methods cannot solve", p.rows)
			err = par.Grow(ctx, what, p.held+r.bytes+r.beside)
		}
		if errors.Is(err, errs.ErrTooLarge) && best.isLastWord {
			return best, best.gaveUp
		}
		// If the next route does not fit in memory, a solution that has only lost some digits is better than
		// none.
		if errors.Is(err, errs.ErrTooLarge) && best.gaveUp == nil &&
			best.Rank == p.rows && p.demand().IsSolved(best.Fit) {
			return best, nil
		}
		if err == nil {
			best, err = r.solve(ctx, p)
		}
		if err != nil || at+1 < len(p.routes) && p.isSettled(best) {
			break
		}
	}
	return best, cmp.Or(err, best.gaveUp)
}

func (p *problem) isSettled(c candidate) bool {
	demand := p.demand()
	if c.isAtFloor {
		return true
	}
	// With a ridge a solution always exists, so a rejected candidate means that a later route is worth
	// trying.
	if c.gaveUp != nil || !demand.IsSolved(c.Fit) || demand.Ridge > 0 && demand.Refusal(c.Fit) != nil {
		return false
	}
	// Without a ridge or a trend, the Gram matrix has the rank of the features.
	return p.features == 0 || c.features != nil || demand.GramSuffices(c.condition, c.diagonal) &&
		(c.Rank == p.rows || demand.Ridge == 0 && p.span == nil && c.Rank == qr.Used(p.whole.Features().Weights))
}

// fill stores the Gram matrix, unless an earlier route has done so. If deflated is set and there is a trend,
// it also deflates the matrix, so that it has a Cholesky factorisation. See trend.Deflation.
func (p *problem) fill(ctx context.Context, deflated bool) (err error) {
	if p.storage.N == 0 {
		p.storage = tile.NewLower[float64](ctx, p.rows)
	}
	if !p.filled {
		err = p.gram.FillLower(ctx, "Gram matrix", p.storage)
		p.filled, p.diagonal, p.deflation = true, p.storage.Diagonal(), nil
	}
	if err != nil || !deflated || p.span == nil || p.deflation != nil {
		return err
	}
	if p.deflation, err = p.span.Deflate(ctx, p.storage); err == nil && !p.kernel.IsSemidefinite() {
		p.diagonal = p.deflation.Sizes
	}
	return err
}
