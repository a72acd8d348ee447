// Package ridge solves (K + ridge·I)a = y. Each route to a solution is one file,
// and all share the evidence that a fit is judged by.
package ridge

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/qr"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// Options is package minnorm's InterpolantOptions, checked and with its defaults.
type Options struct {
	Ridge, Tol   float64
	LeastSquares bool
	Solver       Solver
	Intercept    bool // set too if Degree is
	Degree       int
	RowWeights   mat.Vector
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
	Ridges      int     // of a path, whose fits are kept while others are solved
	Gram        bool    // a stored copy of the Gram matrix
	LeaveOneOut bool    // the room to invert the factor
	Other       float64 // bytes of the caller's own
}

// bytes adds the needs up, for n rows.
func (needs Needs) bytes(ctx context.Context, n int) float64 {
	const targetCopies = 7
	bytes := float64(targetCopies+needs.Ridges)*par.MatrixBytes(n, needs.Targets) + needs.Other
	if needs.Gram {
		bytes += tile.LowerBytes(ctx, n)
	}
	if needs.LeaveOneOut {
		bytes += par.MatrixBytes(n, min(n, tile.Edge(ctx, n)))
	}
	return bytes
}

// A System is (K + Ridge·I)a = y, before there is a y. Its rows are those that the
// weighting keeps, and its K is the weighted one.
type System struct {
	weighting
	basis   *kern.Basis
	whole   *kern.Basis // with a function for each of the caller's rows
	unused  tile.Dense  // the rows of no weight
	gram    tile.Source
	span    *trend.Span // nil without a trend
	options Options
	held    float64 // the bytes claimed
	shared  float64 // those of them that every route needs
}

// NewSystem claims all the memory that the call needs, and then copies x.
func NewSystem(ctx context.Context, k kern.Kernel, x mat.Matrix, o Options, needs Needs) (System, error) {
	total, d, err := input.Dims("x", x)
	if err := cmp.Or(err, k.Check(d)); err != nil {
		return System{}, err
	}
	s := System{}
	s.weighting, err = o.weighting(total, needs.Ridges > 0)
	if err != nil {
		return System{}, err
	}
	n := s.size()
	var monomials int
	s.options, monomials, err = o.withTrend(k, n, d)
	if err != nil {
		return System{}, err
	}

	needs.Other += trend.Bytes(n, monomials)
	if n < total {
		needs.Other += 3 * par.MatrixBytes(total, d+needs.Targets*(1+needs.Ridges))
	}
	needs.Gram = needs.Gram || keepsGram(n, d) && !o.Solver.Iterates()
	shared, least := needs.bytes(ctx, n), chol.Bytes(ctx, n)
	if o.Solver.Iterates() {
		least = storedBytes(ctx, o.Solver, n) + newPlan(k, n, d, needs.Targets).Within(ctx, 0).Bytes(ctx)
	} else if isNarrow(k, n) {
		needs.Gram = false
		shared, least = needs.bytes(ctx, n), qr.Bytes(ctx, n, k.Width())
	}
	if err := s.read(ctx, k, x, shared+least); err != nil {
		return System{}, err
	}
	s.shared = shared + s.whole.Bytes()
	s.held = s.shared + least
	return s, s.prepare(ctx)
}

// read copies x, once there is room for it and for the work.
func (s *System) read(ctx context.Context, k kern.Kernel, x mat.Matrix, work float64) (err error) {
	rows := x
	if s.kept != nil && k.Kind != kern.Precomputed {
		rows = standIn{Matrix: x, weighting: s.weighting}
	}
	s.whole, err = kern.NewBasis(ctx, k, "x", rows, work)
	if s.basis = s.whole; err != nil || s.kept == nil {
		return err
	}
	given, err := input.Borrow(ctx, "x", x)
	if err != nil {
		return err
	}
	s.unused = given.Gather(s.dropped())
	s.basis, err = s.whole.Restrict(ctx, s.kept)
	return err
}

// prepare weighs the Gram matrix, and lays the trend on the rows.
func (s *System) prepare(ctx context.Context) (err error) {
	s.gram = s.basis.Gram().Scaled(s.roots)
	if s.options.Intercept {
		s.span, err = trend.NewSpan(ctx, s.basis.Rows(), s.roots, s.options.Degree)
	}
	return err
}

func (o Options) mustInterpolate() bool { return o.Ridge == 0 && !o.LeastSquares }

// weighting reads the weights of n rows. Where all rows must be interpolated, only the
// zeros matter, and the others would let a light row's error pass unseen.
func (o Options) weighting(n int, otherRidges bool) (weighting, error) {
	w, err := readWeighting(o.RowWeights, n)
	if o.mustInterpolate() && !otherRidges {
		w.roots = nil
	}
	return w, err
}

// withTrend adds the degree that a kernel needs, and counts the monomials on n rows of d columns.
func (o Options) withTrend(k kern.Kernel, n, d int) (_ Options, monomials int, _ error) {
	switch {
	case k.IsSpline() && o.Solver.Iterates():
		return o, 0, fmt.Errorf("%w: SplineKernel is solved directly only; set Solver to AutoSolver or DirectSolver, "+
			"or iterate on a MaternKernel", errs.ErrArgument)
	case k.Kind == kern.Precomputed && o.Degree > 0:
		return o, 0, fmt.Errorf("%w: PrecomputedKernel has no rows to take powers of, so it takes no Degree; "+
			"it does take Intercept", errs.ErrArgument)
	}
	o.Intercept, o.Degree = o.Intercept || k.IsSpline(), max(o.Degree, k.NeededDegree())
	if !o.Intercept {
		return o, 0, nil
	}
	monomials, ok := poly.Count(d, o.Degree)
	if !ok || monomials > n {
		return o, 0, fmt.Errorf("%w: the rows, %d×%d, do not determine a trend of degree %d, "+
			"which has more terms; add rows, or lower Degree or a spline's Power", errs.ErrArgument, n, d, o.Degree)
	}
	return o, monomials, nil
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
