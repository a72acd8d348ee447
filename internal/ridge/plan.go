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
	// estimate returns what the route would take, given room for so many bytes. It returns false
	// if the route cannot serve such a system.
	estimate(ctx context.Context, s shape, room float64) (cost, bool)
	// solve returns a candidate that it has measured, and not judged.
	solve(ctx context.Context, p *problem) (candidate, error)
}

// routes has the quickest first, and the one that tolerates the worst conditioning last.
var routes = []route{
	sweeps{}, nearLinear{}, iterative{}, mixed{}, cholesky{}, bordered{}, normalEquations{}, featureQR{},
}

// A shape is what is known of a system before its rows are read.
type shape struct {
	kernel              kern.Kernel
	rows, cols          int
	monomials, features int // of the trend and of the kernel
	options             Options
	needs               Needs
}

// A cost is the bytes that a route needs, and the seconds that it takes once the Gram matrix is
// filled. Those were measured on two cores with AVX-512, and only their ratios are used. The
// benchmark program's suite "auto" checks the choices that follow from them.
type cost struct {
	bytes, seconds float64
	beside         float64 // the bytes that an earlier route leaves, and this one has no use for
}

type plannedRoute struct {
	route
	cost
}

// plan lists the routes to try. The last that can serve is always among them. An earlier one
// must be quicker than the next, and must fit in memory if that one does.
func (s shape) plan(ctx context.Context, room float64) (plan []plannedRoute) {
	for _, r := range slices.Backward(routes) {
		c, serves := r.estimate(ctx, s, room)
		if serves && (plan == nil || c.seconds < plan[0].seconds && c.bytes <= max(room, plan[0].bytes)) {
			plan = slices.Insert(plan, 0, plannedRoute{route: r, cost: c})
		}
	}
	return plan
}

// A candidate is coefficients for the scaled targets, with their evidence. Each matrix has a
// row for each target.
type candidate struct {
	evidence.Fit
	coef  tile.Dense
	rest  tile.Dense // y − (K + Ridge·I)a
	norms []float64  // √(aᵀKa)
	trend tile.Dense // its coefficients
	// The weights on the features predict in place of coef, if there are any.
	features *kern.Features
	weights  tile.Dense
	// So do the pieces of a spline on a line. It has yᵀa too, which its coefficients would lose.
	pieces   *smoother.Pieces
	energies []float64

	condition float64
	passes    int
	order     int       // of the multipole method that predicts, or 0
	diagonal  []float64 // of the Gram matrix, if the route worked on that
	factor    *Factor   // if the route made one
	// gaveUp says why the route has no answer. It is the error if no other route is left.
	gaveUp error
	// isLastWord says that the route is meant for more rows than the others can hold. If they cannot, its own
	// verdict stands, and not their want of memory.
	isLastWord bool
	isAtFloor  bool // rounding has stopped it, and would stop a slower iteration too
}

// A problem is a system with its targets, on its way down a plan. It may have no targets.
type problem struct {
	System
	targets targets
	// rival is the seconds that the next route would take. It is 0 if there is none.
	rival float64

	// A route may leave its storage to the next, which then holds the Gram matrix if filled is set.
	storage    tile.Lower[float64]
	filled     bool
	diagonal   []float64        // of K, or what stands for it where that is no measure of its entries
	deflation  *trend.Deflation // if the storage holds that in place of K
	gramFactor *Factor          // if a route has made one
}

// solve goes down the plan until a candidate leaves the later routes nothing to improve.
func (p *problem) solve(ctx context.Context) (best candidate, err error) {
	for at, r := range p.routes {
		if p.rival = 0; at+1 < len(p.routes) {
			p.rival = p.routes[at+1].seconds
		}
		if at > 0 {
			what := fmt.Sprintf("a fit to %d rows that the quicker methods cannot serve", p.rows)
			err = par.Grow(ctx, what, p.held+r.bytes+r.beside)
		}
		if errors.Is(err, errs.ErrTooLarge) && best.isLastWord {
			return best, best.gaveUp
		}
		// A Gram matrix that only loses some digits is better than no fit.
		if errors.Is(err, errs.ErrTooLarge) && best.gaveUp == nil && best.Rank == p.rows && p.demand().IsSolved(best.Fit) {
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
	// With a ridge there is always a fit, so a refusal leaves something to try.
	if c.gaveUp != nil || !demand.IsSolved(c.Fit) || demand.Ridge > 0 && demand.Refusal(c.Fit) != nil {
		return false
	}
	// Without a ridge or a trend, the Gram matrix has the rank of the features.
	return p.features == 0 || c.features != nil || demand.GramSuffices(c.condition, c.diagonal) &&
		(c.Rank == p.rows || demand.Ridge == 0 && p.span == nil && c.Rank == qr.Used(p.whole.Features().Weights))
}

// fill stores the Gram matrix, unless an earlier route has. If deflated is set, it also readies
// the storage for Cholesky's factorisation beside a trend.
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
