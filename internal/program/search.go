package program

import (
	"cmp"
	"context"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/lasso"
)

// An attempt is one way to an answer. It offers what it finds to the search.
type attempt struct {
	suits func(*search) bool
	run   func(*search) error // an error, such as a cancellation, ends the search
	// improves means that the attempt runs even after an answer from a Gram matrix has been accepted, if that
	// answer's gap exceeds Tol and was accepted only because of the matrix's rounding error.
	improves bool
}

// attempts lists every attempt, the quickest first. It is a function because some attempts start a search of
// their own, which would make a variable's initialisation refer to itself.
func attempts() []attempt {
	return []attempt{
		{suits: (*search).isLasso, run: (*search).coordinateDescent},
		{suits: (*search).isHardKernel, run: (*search).findContradiction},
		{suits: (*search).hasPositiveGram, run: (*search).minimalOptimisation},
		{suits: (*search).hasFewFeatures, run: (*search).onFeatures, improves: true},
		{suits: (*search).hasTable, run: (*search).interiorPoint, improves: true},
		{suits: (*search).hasManyFeatures, run: (*search).onFeatures, improves: true},
		{suits: (*search).isSoftKernel, run: (*search).withPairsCancelled},
		{suits: (*search).mayHaveNoInterpolant, run: (*search).fromLeastSquares},
		{suits: (*search).mayHaveNoSeparator, run: (*search).fromEuclidean},
		{suits: (*search).isSoftLinear, run: (*search).withQR},
		{suits: (*search).hasLinearHinge, run: (*search).asHardMargin},
		{suits: (*search).isSoftEuclidean, run: (*search).onPrincipalAxes},
		{suits: (*search).mayHaveHugeColumns, run: (*search).withShrunkColumns},
		{suits: (*search).mayInterpolate, run: (*search).withinRounding},
		{suits: (*search).isSpoiltByRounding, run: (*search).withRoomForRounding},
		{suits: (*search).isHardMargin, run: (*search).proveInseparable},
		{suits: (*search).hasUnevenColumns, run: (*search).onEvenColumns},
	}
}

// A search runs the attempts on one problem, and holds what they have found so far.
type search struct {
	Problem
	ctx     context.Context
	kernel  *kernelTable // nil for a linear model
	descent *lasso.Path  // nil until a lasso has been attempted

	setup      setup   // the setup of the last interior-point run
	last, best outcome // the last that was offered, and the accepted one of least gap
	setback    error   // why an attempt could not be made, which is the error if no other succeeds
}

// An outcome is a measured answer, or the proof that there is none.
type outcome struct {
	evidence.Report
	infeasible       bool // for a classifier, the dual is then the certificate
	onFeatures       bool // the weights are those of a kernel's features
	interior, pivots int
}

// run returns the best outcome if any was accepted, and otherwise the last.
func (s *search) run() (outcome, error) {
	for _, a := range attempts() {
		if s.isSettled() || s.isAnswered() && !(a.improves && s.Kernel && !s.best.onFeatures) || !a.suits(s) {
			continue
		}
		// After a cancellation the evidence is arbitrary.
		if err := a.run(s); err != nil || s.ctx.Err() != nil {
			return outcome{}, cmp.Or(s.ctx.Err(), err)
		}
	}
	if s.isAnswered() || s.best.infeasible {
		return s.tidy(s.best), nil
	}
	return s.last, s.setback
}

// offer polishes and measures an answer, and reports whether the search is settled.
func (s *search) offer(a answer) bool {
	s.last = outcome{Report: s.polish(s.ctx, a), interior: a.interior, pivots: a.pivots}
	s.consider(s.last)
	return s.isSettled()
}

func (s *search) consider(o outcome) {
	if o.infeasible && !s.isAnswered() || o.Verdict == evidence.Accepted && (!s.isAnswered() || o.Gap < s.best.Gap) {
		s.best = o
	}
}

// refute records that the program is infeasible. certificate is nil for a regression.
func (s *search) refute(certificate []float64) {
	s.consider(outcome{infeasible: true, Report: evidence.Report{Dual: evidence.Dual{Alpha: certificate}}})
}

func (s *search) isAnswered() bool { return s.best.Verdict == evidence.Accepted }
func (s *search) isSettled() bool  { return s.best.infeasible || s.isAnswered() && s.best.Gap <= s.Tol }

// part solves an auxiliary problem in a search of its own.
func (s *search) part(p Problem) (outcome, error) { return (&search{Problem: p, ctx: s.ctx}).run() }

func (s *search) claimMore(bytes float64) error { return s.claim(s.ctx, bytes) }
