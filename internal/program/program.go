// Package program solves the minimum-norm programs: the least ‖θ‖ such that yᵢ·(xᵢᵀθ + b) ≥ 1, or such that
// Xθ + b = y. Those are the hard programs. Their soft forms replace the constraints by a loss.
//
// The solvers and the tests of acceptance are in other packages. This one tries a list of attempts in order,
// polishes what each finds, and stops when package evidence accepts an answer.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/lasso"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Problem is a program, with the memory that its caller has claimed.
type Problem struct {
	evidence.Program
	Held float64 // in bytes, including what Bytes returns
	// RowWeights multiply each row's loss. ColumnWeights multiply each θⱼ in the norm of a regression. Either
	// may be nil, and may hold zeros and infinities. Both are eliminated before any attempt runs.
	RowWeights, ColumnWeights []float64
	Callers                   *tile.Dense // the caller's data, if X was derived from it; advice in errors refers to it

	origin *qr.Monomials // how X was computed, if its columns are a kernel's monomials
	// These mark a problem that stands in for another, so that it is not transformed again.
	isEquivalent, isShrunk bool
}

// A Solution is an optimum with its evidence, or the proof that there is none.
type Solution struct {
	// Infeasible means that only Dual is set, as a classifier's certificate.
	Infeasible bool

	Weights            []float64
	Intercept, Norm, Q float64
	// Dual is a probability vector for a hard classifier. For an interpolant it is an α for which Xᵀα has
	// dual norm 1. For a soft program it is the multipliers themselves.
	Dual             []float64
	Gap, Residual    float64
	OnMargin         []int
	Interior, Pivots int // the steps of the interior point, and of any other method
}

// Bytes is what Solve needs for n rows and p columns: a copy of the data, and
// the normal matrix. It claims more once it knows the size of the basis.
func Bytes(ctx context.Context, n, p int) float64 {
	const lineBytes = 320 // the vectors of the methods
	return 8*float64(n)*(float64(p)+1) + tile.LowerBytes(ctx, min(n, p)) + lineBytes*(float64(n)+float64(p))
}

// Solve returns an accepted answer, or an error.
func Solve(ctx context.Context, p Problem) (Solution, error) {
	if p.RowWeights != nil && !p.Equality {
		return p.classifyWeighted(func(rows []int, part Problem) (Solution, error) {
			part.Held += par.MatrixBytes(len(rows), p.X.Cols)
			if err := part.claim(ctx, 0); err != nil {
				return Solution{}, err
			}
			part.X = p.X.Gather(rows)
			return Solve(ctx, part)
		})
	}
	path, refusals, err := Path(ctx, p, []float64{p.Penalty})
	if err != nil {
		return Solution{}, err
	}
	return path[0], refusals[0]
}

// Path solves the problem with each of the penalties in place of its own. refusals holds the error for each
// penalty that has no accepted answer. Path goes from the largest penalty down, so that each lasso starts
// from the previous solution.
func Path(ctx context.Context, p Problem, penalties []float64) (path []Solution, refusals []error, err error) {
	if p.RowWeights != nil || p.ColumnWeights != nil {
		return p.weightedPath(ctx, penalties)
	}
	path, refusals = make([]Solution, len(penalties)), make([]error, len(penalties))
	if p.Equality && slices.Min(p.Y) == slices.Max(p.Y) && (p.Y[0] == 0 || p.Intercept) { // θ = 0 fits y
		s := Solution{Weights: make([]float64, p.X.Cols), Intercept: p.Y[0], Q: p.Q, Dual: make([]float64, p.X.Rows)}
		return slices.Repeat([]Solution{s}, len(penalties)), refusals, nil
	}
	if err := p.claim(ctx, par.MatrixBytes(len(penalties)-1, p.X.Rows+p.X.Cols)); err != nil {
		return nil, nil, err
	}
	reduced, centres := p, p.Equality && p.Intercept
	if centres {
		if reduced, err = p.centred(ctx); err != nil {
			return nil, nil, err
		}
	}
	var descent *lasso.Path
	for _, at := range vec.Ranked(penalties, -1) {
		p.Penalty, reduced.Penalty = penalties[at], penalties[at]
		s := &search{Problem: reduced, ctx: ctx, descent: descent}
		found, err := s.run()
		if descent = s.descent; centres && found.Verdict == evidence.Accepted {
			found.Report = p.uncentre(ctx, found.Report)
		}
		if err == nil {
			path[at], err = p.solution(found)
		}
		if ctx.Err() != nil || errors.Is(err, errs.ErrTooLarge) {
			return nil, nil, cmp.Or(ctx.Err(), err)
		}
		refusals[at] = evidence.Advise(err, *cmp.Or(p.Callers, &p.X))
	}
	return path, refusals, nil
}

// solution returns what a search has found, or the reason to refuse it.
func (p Problem) solution(found outcome) (Solution, error) {
	if found.infeasible {
		return Solution{Infeasible: true, Dual: found.Dual.Alpha}, nil
	}
	return Solution{
		Weights: found.Weights, Intercept: found.Intercept, Norm: found.Norm, Q: p.Q, Dual: found.Dual.Alpha,
		Gap: found.Gap, Residual: found.Residual, OnMargin: found.OnMargin,
		Interior: found.interior, Pivots: found.pivots,
	}, p.Refusal(found.Report)
}

// claim asks for memory beyond Held.
func (p Problem) claim(ctx context.Context, bytes float64) error {
	return par.Grow(ctx, fmt.Sprintf("a program with %d rows and %d columns", p.X.Rows, p.X.Cols), p.Held+bytes)
}

// NotInterpolable is the error for a regression that is Infeasible.
func NotInterpolable(p Problem, penalty float64) error {
	if penalty > 0 {
		return fmt.Errorf("%w: no fit passes through all the rows whose RowWeights are infinite, to Tol = %g; "+
			"give some of them a finite weight", errs.ErrNotInterpolable, p.Tol)
	}
	return fmt.Errorf("%w: y is not a combination of the columns of x, to Tol = %g; set a Penalty, add columns "+
		"or an intercept, raise Tol, or use NewMinL2Interpolant with LeastSquares", errs.ErrNotInterpolable, p.Tol)
}
