// Package lowrank finds the matrix of least nuclear norm that meets some linear measurements, or that
// trades the norm against their squared errors. It holds only the thin SVD of that matrix.
//
// Let A be the measurement operator, A* its adjoint, and ‖·‖_* the nuclear norm. Both problems reduce to
// minimising ½‖A(UVᵀ) − b‖² + μ‖UVᵀ‖_* over the factors U and V, for a decreasing sequence of μ. For an exact
// fit, the method of multipliers (augmented Lagrangian) also updates the target b. Each round adjusts the
// rank from the singular values of A* applied to the multipliers, and then optimises the factors by L-BFGS.
package lowrank

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// A Fit is an optimum with its evidence.
type Fit struct {
	SVD
	Dual          []float64
	Residual, Gap float64
}

// A problem is a nuclear-norm program whose targets have been scaled to about unit size.
type problem struct {
	evidence.Atomic
	a    operator
	held float64 // in bytes
	// slack, if set, replaces the Penalty by one value for each measurement. The method of multipliers is
	// then used as for an exact fit, except that each measurement may miss its target by its slack times its
	// multiplier.
	slack []float64
	// If the measurements have been transformed, callers is the original problem, and restore maps a dual
	// solution back to it.
	callers *problem
	restore func(ctx context.Context, dual []float64) ([]float64, error)
}

// A solver holds the state of the iteration on a problem.
type solver struct {
	problem
	rng       *rand.Rand
	fit       SVD
	mu        float64
	target    []float64 // b
	lastUnmet float64   // the norm of the constraint violation when the target was last updated

	// aim is the error to reach. It starts at Tol, and is lowered when a fit reaches it but then fails check.
	aim        float64
	fine       float64 // the accuracy of the inner steps, which falls below aim if the gap needs that
	leastSteps int     // the fewest Lanczos steps to take; doubled if a singular value was missed
}

// A survey holds what one round has measured about the current fit.
type survey struct {
	Fit
	fitted, multipliers []float64
	// outside holds the leading singular triplets of A*(multipliers) that are orthogonal to the fit.
	outside SVD
	// spectral bounds the spectral norm of A*(multipliers), and error is the figure that must reach Tol.
	spectral, error float64
}

func (p problem) solve(ctx context.Context) (Fit, error) {
	const mostRounds = 1000
	rows, cols := p.a.dims()
	s := &solver{problem: p, rng: rand.New(rand.NewPCG(1, 1)), target: p.Y, aim: p.Tol, fine: p.Tol, leastSteps: 20}
	s.fit = SVD{Left: tile.New[float64](rows, 0), Right: tile.New[float64](cols, 0)}
	if err := s.claim(ctx); err != nil || simd.Largest(p.Y) == 0 {
		return Fit{SVD: s.fit, Dual: make([]float64, len(p.own().Y))}, err
	}
	quiet := par.Quiet(ctx)
	_, norm := outside(quiet, p.a.adjoint(quiet, p.Y), s.fit, 1, s.leastSteps, math.Inf(1), s.rng)
	// The factors converge slowly if μ is far below this spectral norm. A Penalty that small is therefore
	// handled by the method of multipliers, which does not need a small μ.
	if s.mu = norm; p.slack == nil && 0 < p.Penalty && p.Penalty < norm/300 {
		s.slack = vec.Filled(len(p.Y), p.Penalty)
	} else if p.slack == nil {
		s.mu = max(norm, p.Penalty)
	}
	for round := 0; ; round++ {
		par.Report(ctx, "rounds", round, 0)
		if err := s.claim(ctx); err != nil {
			return Fit{}, err
		}
		found, err := s.survey(quiet)
		if err != nil {
			return Fit{}, err
		}
		if found.error <= s.aim || round == mostRounds {
			fit, accepted, err := s.check(quiet, found.Fit, round == mostRounds)
			if err == nil && !accepted && round == mostRounds {
				err = p.Refusal(fit.Gap, fit.Residual, round)
			}
			if err != nil || accepted {
				return fit, cmp.Or(ctx.Err(), err)
			}
		}
		if err := cmp.Or(ctx.Err(), s.advance(quiet, found)); err != nil {
			return Fit{}, err
		}
	}
}

// own returns the problem on the caller's measurements.
func (p *problem) own() *problem { return cmp.Or(p.callers, p) }

// triplets returns how many singular triplets may be added to the fit in one round.
func (s *solver) triplets() int { return max(4, len(s.fit.Values)/2) }
func (s *solver) steps() int    { return max(s.leastSteps, 2*s.triplets()) }

// claim asks for the memory of a round, which grows with the rank.
func (s *solver) claim(ctx context.Context) error {
	rows, cols := s.a.dims()
	rank, short := len(s.fit.Values)+s.triplets(), min(rows, cols)
	bytes := factorBytes(rows, cols, rank) + 2*par.MatrixBytes(short, min(short, 2*s.steps()))
	return par.Grow(ctx, fmt.Sprintf("a %d×%d matrix of rank %d", rows, cols, rank), s.held+bytes)
}

func (s *solver) survey(ctx context.Context) (found survey, err error) {
	found.SVD, found.fitted = s.fit, s.fit.measured(ctx, s.a)
	found.multipliers = floats.SubTo(make([]float64, len(s.Y)), s.target, found.fitted)
	floats.Scale(1/s.mu, found.multipliers)
	for i, slack := range s.slack {
		found.multipliers[i] *= s.mu / (s.mu + slack)
	}
	dual, largest := s.a.adjoint(ctx, found.multipliers), 0.0
	found.outside, largest = outside(ctx, dual, s.fit, s.triplets(), s.steps(), s.aim/10, s.rng)
	found.spectral = spectralBound(ctx, dual, s.fit, largest)

	divisor, fitted := max(found.spectral, math.SmallestNonzeroFloat64), found.fitted
	switch {
	case s.slack != nil:
		divisor = max(divisor, 1)
	case s.Penalty > 0: // the multipliers are the residual over μ, and the dual is the residual over the Penalty
		divisor = max(divisor, s.Penalty/s.mu)
	}
	if found.Dual = found.multipliers; s.callers != nil {
		found.Dual, err = s.restore(ctx, found.Dual)
		fitted = s.fit.measured(ctx, s.callers.a)
	}
	if err == nil {
		found.Dual = vec.Scaled(1/divisor, found.Dual)
		found.Gap, found.Residual = s.own().Measure(floats.Sum(s.fit.Values), fitted, found.Dual)
		found.error = s.Error(found.Gap, found.Residual)
	}
	return found, err
}

// advance moves μ and the target, changes the rank, and polishes the factors.
func (s *solver) advance(ctx context.Context, found survey) (err error) {
	before, distance := s.mu, min(found.error, 1)
	if s.Penalty > 0 && s.slack == nil {
		s.mu = max(s.mu/2, s.Penalty)
	} else {
		// Under a small Penalty the gap stays near 1 until the constraints are almost met, so it is a poor
		// measure of progress.
		distance = min(distance, max(s.moveTarget(found), found.spectral-1))
	}
	if s.fine = min(s.fine, s.aim); distance <= s.fine {
		s.fine = max(s.fine/4, 1e-14)
	}
	joining := found.outside.pick(vec.Where(found.outside.Values, func(value float64) bool {
		return value*before > s.mu*(1+s.fine/4)
	}))
	clear(joining.Values)
	a, target, rest := s.a, s.target, floats.SubTo(found.fitted, s.target, found.fitted)
	if s.slack != nil {
		roots := vec.Map(s.slack, func(slack float64) float64 { return math.Sqrt(s.mu / (s.mu + slack)) })
		a, target, rest = s.a.weighted(roots), vec.Product(target, roots), vec.Product(rest, roots)
	}
	z := resized(ctx, a, s.fit.joined(joining), rest, s.mu)
	polish(ctx, a, target, s.mu, z, max(0.03*distance, s.fine/10))
	s.fit, err = balance(ctx, z)
	return err
}

// moveTarget updates the target by one step of the method of multipliers, provided that the last subproblem
// has been solved accurately enough. It returns the norm of the constraint violation, relative to ‖Y‖.
func (s *solver) moveTarget(found survey) float64 {
	unmet := floats.SubTo(make([]float64, len(s.Y)), s.Y, found.fitted)
	for i, slack := range s.slack {
		unmet[i] -= slack * found.multipliers[i]
	}
	length, whole := floats.Norm(unmet, 2), floats.Norm(s.Y, 2)
	if found.spectral-1 > max(length/s.mu/floats.Norm(found.multipliers, 2), s.fine/4) {
		return length / whole
	}
	if length > max(s.lastUnmet/2, s.fine*whole) {
		s.mu /= 2
	}
	s.target, s.lastUnmet = floats.AddScaledTo(unmet, s.Y, s.mu, found.multipliers), length
	return length / whole
}

// resized decides which singular triplets to keep, and returns factors for them whose columns have equal
// norms in U and V. It computes the optimal singular value of each triplet with the others held fixed. A
// triplet is dropped if that value is not positive, and a new triplet starts at that value.
func resized(ctx context.Context, a operator, m SVD, rest []float64, mu float64) factors {
	k := len(m.Values)
	squares := m.vectors(vec.Ones(k))
	simd.Multiply(squares.Data, squares.Data, squares.Data)
	pulls := columnDots(m.Left, a.adjoint(ctx, rest).times(ctx, false, m.Right))
	curvatures := columnDots(squares.left(), a.squares().times(ctx, false, squares.right()))
	for c, value := range m.Values {
		if best := value + (pulls[c]-mu)/curvatures[c]; value == 0 || best <= 0 {
			m.Values[c] = best
		}
	}
	m = m.pick(vec.Where(m.Values, func(value float64) bool { return value > 0 }))
	return m.vectors(vec.Map(m.Values, math.Sqrt))
}

func columnDots(a, b tile.Dense) []float64 {
	dots := make([]float64, a.Cols)
	for i := range a.Rows {
		for c, v := range a.Row(i) {
			dots[c] += v * b.Row(i)[c]
		}
	}
	return dots
}

// check makes the final tests of a fit, and proves its dual feasible if that is affordable. Tiny singular
// values may be left over from earlier rounds, so it requires the fit to meet Tol without them, until further
// rounds show that they are needed.
func (s *solver) check(ctx context.Context, f Fit, isLast bool) (_ Fit, accepted bool, err error) {
	p, whole, shares := s.own(), f.SVD, []float64{max(min(100*s.Tol, 1e-4), s.Tol)}
	if isLast || s.aim < s.Tol/30 {
		shares = append(shares, s.Tol, 0)
	}
	for _, share := range shares {
		f.SVD = whole.above(share)
		f.Gap, f.Residual = p.Measure(floats.Sum(f.Values), f.measured(ctx, p.a), f.Dual)
		if accepted = p.Error(f.Gap, f.Residual) <= s.Tol; accepted {
			break
		}
	}
	rows, cols := p.a.dims()
	side := min(rows, cols)
	if !accepted {
		s.aim /= 4
	} else if side <= mostProved && s.held+tile.LowerBytes(ctx, side) <= float64(par.MaxBytes(ctx))/2 {
		if accepted, err = isWithin(ctx, p.a.adjoint(ctx, f.Dual), side, 1+s.Tol/1000); !accepted {
			s.leastSteps = min(2*s.leastSteps, side)
		}
	}
	return f, accepted, err
}
