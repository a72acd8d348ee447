// Package program solves the minimum-norm programs: the least ‖θ‖ such that
// yᵢ·(xᵢᵀθ + b) ≥ 1, or such that Xθ = y.
//
// An interior-point method finds which rows and columns matter. An exact method
// then finishes from there, and would reach the answer from any start: simplex
// pivots for the L1 norm, and an active set for the others. Last, the answer is
// checked against the caller's own data.
package program

import (
	"context"
	"fmt"

	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/tile"
)

const eps = 0x1p-52

// A Norm is what a program minimises.
type Norm int

const (
	L1 Norm = iota
	L2
	// Kernel is √(θᵀXθ), for a Gram matrix X from newGram.
	Kernel
)

// A Problem is a minimum-norm program on finite data.
type Problem struct {
	X         tile.Dense
	Y         []float64
	Norm      Norm
	Equality  bool    // Xθ = y, in place of the margin constraints; only with L1
	Intercept bool    // only without Equality
	Tol       float64 // on the gap and the residual
	Held      float64 // bytes that the caller has claimed, Bytes included

	targets  []float64     // that the margins must reach; nil: all 1
	costs    []float64     // of the columns, in the L1 norm; nil: all 1
	anchor   float64       // with a kernel, the k(x,x) that the intercept's column is sized by
	rounding float64       // the relative error of a kernel's values
	origin   *qr.Monomials // of X, if it is a kernel's features
}

// A Solution is an optimum with its evidence, or the proof that there is none.
type Solution struct {
	// Infeasible means that only Dual is set, as the certificate.
	Infeasible bool

	Weights         []float64
	Intercept, Norm float64
	// Dual is a probability vector; with Equality, an α of dual norm ‖Xᵀα‖ = 1.
	Dual             []float64
	Gap, Residual    float64
	OnMargin         []int
	Interior, Pivots int // the steps of the two methods
}

// Bytes is what Solve needs for n rows and p columns: a copy of the data, and
// the normal matrix. It claims more once it knows the size of the basis.
func Bytes(ctx context.Context, n, p int) float64 {
	const lineBytes = 320 // the vectors of both methods
	return 8*float64(n)*(float64(p)+1) + tile.LowerBytes(ctx, min(n, p)) + lineBytes*(float64(n)+float64(p))
}

// Solve returns a checked answer, or an error.
func Solve(ctx context.Context, problem Problem) (s Solution, err error) {
	if problem.Equality {
		s, err = problem.interpolate(ctx)
	} else {
		s, err = problem.separate(ctx)
	}
	if ctx.Err() != nil { // and so the evidence is arbitrary
		return Solution{}, ctx.Err()
	}
	return s, err
}

// run returns what the methods find, unchecked.
func run(ctx context.Context, problem Problem) (Solution, error) {
	p := newProgram(ctx, problem)
	if err := ctx.Err(); err != nil { // and so p is unfinished
		return Solution{}, err
	}
	solve := p.solveL2
	if p.Norm == L1 {
		solve = p.solveL1
	}
	if err := solve(); err != nil {
		return Solution{}, err
	}
	return p.unscale(), nil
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
