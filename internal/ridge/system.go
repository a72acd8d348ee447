// Package ridge solves (K + ridge·I)a = y, where K is a kernel's Gram matrix, y holds the targets and a the
// coefficients.
//
// Each algorithm is called a route, and has its own file. A plan lists the routes that apply to a system,
// from the quickest to the most robust. Each route returns a candidate solution, and package evidence decides
// whether that is accurate enough.
package ridge

import (
	"cmp"
	"context"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/kern"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/trend"
)

// Options is package minnorm's InterpolantOptions, validated and with defaults filled in.
type Options struct {
	Ridge, Tol   float64
	LeastSquares bool
	Solver       Solver
	Intercept    bool // also set if Degree is positive
	Degree       int
	RowWeights   mat.Vector
}

// Solver mirrors package minnorm's Solver, with the same values.
type Solver int

const (
	Auto Solver = iota
	Direct
	Iterative
	MatrixFree
)

// Iterates reports whether the caller has asked for conjugate gradients.
func (s Solver) Iterates() bool { return s == Iterative || s == MatrixFree }

// Needs describes what a call requires beyond a single solve, so that the plan and the memory claim can allow
// for it.
type Needs struct {
	Targets     int     // the columns of y
	Factor      bool    // a factorisation, for more than one solve
	Ridges      int     // the number of ridges in a path, whose fits are all kept
	LeaveOneOut bool    // memory to invert the factor
	Other       float64 // further bytes that the caller holds
}

// bytes returns the memory that the needs take for n rows.
func (s shape) bytes(ctx context.Context, needs Needs, n int) float64 {
	const targetCopies = 8
	bytes := float64(targetCopies+needs.Ridges)*par.MatrixBytes(n, needs.Targets) + needs.Other
	if needs.LeaveOneOut && !s.isOnLine() {
		bytes += par.MatrixBytes(n, min(n, tile.Edge(ctx, n)))
	}
	return bytes
}

// A System is the left-hand side of (K + Ridge·I)a = y. It contains only the rows of positive weight, and its
// K is scaled on both sides by the square roots of the weights.
type System struct {
	shape
	input.Weighting
	routes []plannedRoute
	held   float64 // the bytes claimed in addition to a route's own

	basis      *kern.Basis
	whole      *kern.Basis // the basis on all the caller's rows, including those of zero weight
	unused     tile.Dense  // the rows of zero weight
	gram       tile.Source
	span       *trend.Span // nil without a trend
	ties       *ties       // nil without a ridge, or without equal rows
	givenRoots []float64   // the square roots of the weights, before Weighting.Bounded limited them
}

// NewSystem makes a plan, claims the memory for its first route, and then copies x.
func NewSystem(ctx context.Context, k kern.Kernel, x mat.Matrix, o Options, needs Needs) (s System, err error) {
	total, d, err := input.Dims("x", x)
	if err := cmp.Or(err, k.Check(d)); err != nil {
		return System{}, err
	}
	s.Weighting, err = input.ReadWeighting(o.RowWeights, total, o.mustInterpolate() && needs.Ridges == 0)
	if err != nil {
		return System{}, err
	}
	s.shape = shape{kernel: k, rows: s.Size(), cols: d, features: k.FeatureCount(total, d), options: o, needs: needs}
	if err := s.addTrend(); err != nil {
		return System{}, err
	}
	work := s.bytes(ctx, needs, s.rows) + trend.Bytes(s.rows, s.monomials)
	if s.rows < total {
		work += 3 * par.MatrixBytes(total, d+needs.Targets*(1+needs.Ridges))
	}
	s.held = work + k.BasisBytes(total, d)
	if s.routes = s.plan(ctx, float64(par.MaxBytes(ctx))-s.held); s.routes == nil {
		return System{}, fmt.Errorf("%w: a SplineKernel is solved by iteration only up to Power 3, in two or three "+
			"columns and by MatrixFreeSolver; set Solver to AutoSolver or DirectSolver, "+
			"or iterate on a MaternKernel", errs.ErrArgument)
	}
	if err := s.read(ctx, x, work+s.routes[0].bytes); err != nil {
		return System{}, err
	}
	if err := s.basis.CheckDefaultScale(ctx); err != nil {
		return System{}, err
	}
	s.givenRoots = s.Roots
	return s, s.prepare(ctx)
}

func (o Options) mustInterpolate() bool { return o.Ridge == 0 && !o.LeastSquares }

// addTrend raises the trend's degree to the one that the kernel needs, and counts the trend's monomials.
func (s *shape) addTrend() error {
	o := &s.options
	if !s.kernel.HasCoordinates() && o.Degree > 0 {
		return fmt.Errorf("%w: PrecomputedKernel has no rows to take powers of, so it takes no Degree; "+
			"set Degree to 0, and use Intercept for a constant trend", errs.ErrArgument)
	}
	if o.Degree = max(o.Degree, s.kernel.Power()/2); !o.Intercept && !s.kernel.NeedsTrend() {
		return nil
	}
	var ok bool
	if s.monomials, ok = poly.Count(s.cols, o.Degree); !ok || s.monomials > s.rows {
		return fmt.Errorf("%w: the rows, %d×%d, do not determine a trend of degree %d, which has more terms "+
			"than there are rows; add rows, or lower Degree or a spline's Power",
			errs.ErrArgument, s.rows, s.cols, o.Degree)
	}
	return nil
}

func (s shape) demand() evidence.System {
	o := s.options
	return evidence.System{Rows: s.rows, Ridge: o.Ridge, Tol: o.Tol, LeastSquares: o.LeastSquares}
}

// read copies x, once there is room for it and for the work.
func (s *System) read(ctx context.Context, x mat.Matrix, work float64) (err error) {
	if s.Kept == nil {
		s.whole, err = kern.NewBasis(ctx, s.kernel, "x", x, work)
		s.basis = s.whole
		return err
	}
	what := fmt.Sprintf("a kernel on %d rows", s.Total)
	if err := par.Claim(ctx, what, work+s.kernel.BasisBytes(s.Total, s.cols)); err != nil {
		return err
	}
	rows, err := input.Own(ctx, "x", x)
	if err != nil {
		return err
	}
	// Each dropped row is overwritten with a kept row, so that it neither affects how the rows are centred
	// nor makes the kernel overflow.
	dropped := s.Dropped()
	s.unused = rows.Gather(dropped)
	for at := 0; at < len(dropped) && s.kernel.HasCoordinates(); at++ {
		copy(rows.Row(dropped[at]), rows.Row(s.Kept[0]))
	}
	if s.whole, err = kern.BasisOf(ctx, s.kernel, "x", rows); err == nil {
		s.basis, err = s.whole.Restrict(ctx, s.Kept)
	}
	return err
}

// prepare sets up all that depends on the current ridge: the weighted Gram matrix, the ties (groups of equal
// rows), and the trend's basis on the rows.
func (s *System) prepare(ctx context.Context) (err error) {
	s.Roots, s.ties = s.givenRoots, nil
	if s.options.mustInterpolate() {
		s.Roots = nil
	}
	if s.Roots != nil {
		size, err := s.basis.TypicalValue(ctx)
		if err != nil {
			return err
		}
		s.Roots = s.Bounded(s.options.Ridge, size)
	}
	if s.gram = s.basis.Gram().Scaled(s.Roots); s.options.Ridge > 0 {
		s.ties, err = s.newTies(ctx)
	}
	if s.ties != nil {
		s.gram = s.ties.added(s.gram)
	}
	if s.monomials > 0 && err == nil {
		s.span, err = trend.NewSpan(ctx, s.basis.Given(), s.Roots, s.options.Degree)
	}
	return err
}
