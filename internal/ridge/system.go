// Package ridge solves (K + ridge·I)a = y. Each route to a solution is one file,
// and all share the evidence that a fit is judged by.
package ridge

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/tile"
)

// Options is package minnorm's InterpolantOptions, checked and with its defaults.
type Options struct {
	Ridge, Tol   float64
	LeastSquares bool
	Solver       Solver
}

// Solver is package minnorm's, with the same values.
type Solver int

const (
	Auto Solver = iota
	Direct
	Iterative
	MatrixFree
)

// Iterates reports whether the caller has asked for conjugate gradients.
func (s Solver) Iterates() bool { return s == Iterative || s == MatrixFree }

// Needs lists what a call will hold beside its rows and one factorisation.
type Needs struct {
	Targets     int     // the columns of y
	Fits        int     // whose coefficients are kept while others are solved
	Gram        bool    // a stored copy of the Gram matrix
	LeaveOneOut bool    // the room to invert the factor
	Other       float64 // bytes of the caller's own
}

// bytes adds the needs up, for n rows.
func (needs Needs) bytes(ctx context.Context, n int) float64 {
	const targetCopies = 7
	bytes := float64(targetCopies+needs.Fits)*par.MatrixBytes(n, needs.Targets) + needs.Other
	if needs.Gram {
		bytes += tile.LowerBytes(ctx, n)
	}
	if needs.LeaveOneOut {
		bytes += par.MatrixBytes(n, min(n, tile.Edge(ctx, n)))
	}
	return bytes
}

// A System is (K + Ridge·I)a = y, before there is a y.
type System struct {
	basis   *kern.Basis
	gram    tile.Source
	options Options
	held    float64 // the bytes claimed
	shared  float64 // those of them that every route needs
}

// NewSystem claims all the memory that the call needs, and then copies x.
func NewSystem(ctx context.Context, k kern.Kernel, x mat.Matrix, o Options, needs Needs) (System, error) {
	n, d, err := input.Dims("x", x)
	if err != nil {
		return System{}, err
	}
	needs.Gram = needs.Gram || keepsGram(n, d) && !o.Solver.Iterates()
	shared, least := needs.bytes(ctx, n), chol.Bytes(ctx, n)
	if o.Solver.Iterates() {
		least = storedBytes(ctx, o.Solver, n) + newPlan(k, n, d, needs.Targets).Within(ctx, 0).Bytes(ctx)
	} else if isNarrow(k, n) {
		needs.Gram = false
		shared, least = needs.bytes(ctx, n), qr.Bytes(ctx, n, k.Width())
	}
	basis, err := kern.NewBasis(ctx, k, "x", x, shared+least)
	if err != nil {
		return System{}, err
	}
	shared += basis.Bytes()
	return System{basis: basis, gram: basis.Gram(), options: o, held: shared + least, shared: shared}, nil
}

// keepsGram reports whether the Gram matrix is so small, in itself or beside
// the rows, that a copy is a better price for the residual than a second pass.
func keepsGram(n, d int) bool { return n <= max(128, d/2) }

// storeGram computes the Gram matrix once, for every later use of s.
func (s *System) storeGram(ctx context.Context) error {
	stored := tile.NewLower[float64](ctx, s.basis.Size())
	err := s.gram.FillLower(ctx, "Gram matrix", stored)
	s.gram = tile.Stored(stored)
	return err
}
