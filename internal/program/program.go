// Package program solves the minimum-norm programs: the least ‖θ‖ such that
// yᵢ·(xᵢᵀθ + b) ≥ 1, or such that Xθ + b = y, and their softened forms, which
// charge for what a row misses.
//
// An interior-point method finds which rows and columns matter. An exact method
// then finishes from there, and would reach the answer from any start: simplex
// pivots for the L1 norm, and an active set for Euclidean ones. Other programs
// follow the interior point to its end, unless a descent method is quicker. Last,
// the answer is checked against the caller's own data.
package program

import (
	"context"
	"fmt"
	"slices"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Norm is what a program minimises.
type Norm int

const (
	L1 Norm = iota
	L2
	// Lq is any other, up to q = ∞.
	Lq
	// Kernel is √(θᵀXθ), for a Gram matrix X from newGram.
	Kernel
)

// NormOf returns the ℓq norm.
func NormOf(q float64) Norm {
	switch q {
	case 1:
		return L1
	case 2:
		return L2
	}
	return Lq
}

// A Problem is a minimum-norm program on finite data.
type Problem struct {
	X         tile.Dense
	Y         []float64
	Norm      Norm
	Q         float64 // read only with Lq
	Equality  bool    // Xθ + b = y, in place of the margin constraints; not with Kernel
	Intercept bool
	Cost      float64 // without Equality: minimise ‖θ‖^q/q + Cost·Σ hinge
	Penalty   float64 // with Equality: minimise ‖θ‖^q/q + ‖Xθ + b − y‖²/(2·Penalty)
	Tol       float64 // on the gap and the residual
	Held      float64 // bytes that the caller has claimed, Bytes included

	careful  bool          // Newton's systems are solved by QR
	guess    float64       // the largest weight of some θ that meets the constraints; 0: unknown
	targets  []float64     // that the margins must reach; nil: all 1
	costs    []float64     // of the columns, in the L1 norm; nil: all 1
	anchor   float64       // with a kernel, the k(x,x) that the intercept's column is sized by
	rounding float64       // the relative error of a kernel's values
	origin   *qr.Monomials // of X, if it is a kernel's features
}

// order returns the q of the norm.
func (p Problem) order() float64 {
	switch p.Norm {
	case L1:
		return 1
	case Lq:
		return p.Q
	}
	return 2
}

// isSoft reports whether a row may miss its target, at a price.
func (p Problem) isSoft() bool { return p.Cost > 0 || p.Penalty > 0 }

// hasExactMethod reports whether pivots or an active set finish from the interior point.
func (p Problem) hasExactMethod() bool {
	return !p.isSoft() && p.Norm != Lq && (p.Norm == L1 || !p.Equality)
}

// A Solution is an optimum with its evidence, or the proof that there is none.
type Solution struct {
	// Infeasible means that only Dual is set, as the certificate.
	Infeasible bool

	Weights         []float64
	Intercept, Norm float64
	// Dual is a probability vector; with Equality, an α of dual norm ‖Xᵀα‖ = 1; with a
	// Cost or a Penalty, the multipliers themselves.
	Dual             []float64
	Gap, Residual    float64
	OnMargin         []int
	Interior, Pivots int // the steps of the two methods
}

// A NormedSolution knows the order of its norm.
type NormedSolution struct {
	Solution
	Q float64
}

// Bytes is what Solve needs for n rows and p columns: a copy of the data, and
// the normal matrix. It claims more once it knows the size of the basis.
func Bytes(ctx context.Context, n, p int) float64 {
	const lineBytes = 320 // the vectors of both methods
	return 8*float64(n)*(float64(p)+1) + tile.LowerBytes(ctx, min(n, p)) + lineBytes*(float64(n)+float64(p))
}

// Solve returns a checked answer, or an error.
func Solve(ctx context.Context, problem Problem) (s Solution, err error) {
	if s, ok := problem.trivial(); ok {
		return s, nil
	}
	switch {
	case problem.Penalty > 0 && problem.Norm == L1:
		path, err := LassoPath(ctx, problem, []float64{problem.Penalty})
		if err != nil {
			return Solution{}, err
		}
		s = path[0]
	case problem.Equality && problem.Intercept:
		s, err = problem.solveCentred(ctx)
	case problem.isSoft():
		s, err = problem.solveSoft(ctx)
	case problem.Equality:
		s, err = problem.interpolate(ctx)
	default:
		s, err = problem.separate(ctx)
	}
	if ctx.Err() != nil { // and so the evidence is arbitrary
		return Solution{}, ctx.Err()
	}
	return s, err
}

// trivial solves a regression that needs no weights.
func (p Problem) trivial() (Solution, bool) {
	if !p.Equality || slices.Min(p.Y) != slices.Max(p.Y) || p.Y[0] != 0 && !p.Intercept {
		return Solution{}, false
	}
	return Solution{Weights: make([]float64, p.X.Cols), Intercept: p.Y[0], Dual: make([]float64, p.X.Rows)}, true
}

// run returns what the methods find, unchecked.
func run(ctx context.Context, problem Problem) (Solution, error) {
	p := newProgram(ctx, problem)
	if err := ctx.Err(); err != nil { // and so p is unfinished
		return Solution{}, err
	}
	if !p.hasExactMethod() {
		return p.followToEnd()
	}
	solve := p.solveL2
	if p.Norm == L1 {
		solve = p.solveL1
	}
	if err := solve(); err != nil {
		return Solution{}, err
	}
	s := p.unscale()
	p.restoreGram()
	return s, nil
}

// grow asks for memory beyond Bytes.
func (p Problem) grow(ctx context.Context, bytes float64) error {
	return par.Grow(ctx, fmt.Sprintf("a program with %d rows and %d columns", p.X.Rows, p.X.Cols), p.Held+bytes)
}

func (p *program) claim(bytes float64) error { return p.grow(p.ctx, bytes) }

// step counts a step of either method, and is where cancellation is noticed.
func (p *program) step(stage string, count *int) error {
	*count++
	par.Report(p.listener, stage, *count, 0)
	return p.ctx.Err()
}
