package program

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/scalar"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// pairwise maximises a kernel classifier's dual, yᵀa − ½aᵀKa with each yᵢaᵢ in [0, Cost].
// It moves one coefficient at a time, or two under an intercept, which keeps Σa at 0. Once
// that has shown which are at a limit, one linear system gives the rest exactly.
type pairwise struct {
	kernelProblem
	coef, low, high []float64
	rest            []float64 // y − Ka; it equals the intercept where a coefficient is free
	// These are +Inf where a coefficient is at that limit, and else 0. Added to the rest,
	// they spare the searches a branch that cannot be predicted.
	atLow, atHigh []float64
	steps         int
}

func (k kernelProblem) newPairwise() *pairwise {
	n, cost := len(k.Y), k.Cost
	if cost == 0 {
		cost = math.Inf(1)
	}
	s := &pairwise{
		kernelProblem: k, rest: slices.Clone(k.Y),
		coef: make([]float64, n), low: make([]float64, n), high: make([]float64, n),
		atLow: make([]float64, n), atHigh: make([]float64, n),
	}
	for i, y := range k.Y {
		s.low[i], s.high[i] = min(y*cost, 0), max(y*cost, 0)
		s.set(i, 0)
	}
	return s
}

// descend takes steps until no row is out by more than tol, and reports whether it got
// there within a total of so many.
func (s *pairwise) descend(ctx context.Context, tol float64, budget int) bool {
	for ; s.steps < budget; s.steps++ {
		if s.steps%256 == 0 {
			par.Report(ctx, "pairwise descent", s.steps, 0)
			if ctx.Err() != nil {
				return false
			}
		}
		up, down := s.extremes()
		highest, lowest := s.at(up, math.Inf(-1)), s.at(down, math.Inf(1))
		switch {
		case s.Intercept && !(highest-lowest > tol), !s.Intercept && !(max(highest, -lowest) > tol):
			return true
		case s.Intercept:
			s.trade(up, s.partner(up))
		case highest > -lowest:
			s.move(up, s.coef[up]+highest/s.diagonal[up])
		default:
			s.move(down, s.coef[down]+lowest/s.diagonal[down])
		}
	}
	return false
}

func (s *pairwise) at(i int, otherwise float64) float64 {
	if i < 0 {
		return otherwise
	}
	return s.rest[i]
}

// extremes returns the row with the highest rest of those whose coefficient can rise, and
// with the lowest of those whose coefficient can fall; or −1.
func (s *pairwise) extremes() (up, down int) {
	up, down = -1, -1
	highest, lowest := math.Inf(-1), math.Inf(1)
	atLow, atHigh := s.atLow[:len(s.rest)], s.atHigh[:len(s.rest)]
	for i, r := range s.rest {
		if r-atHigh[i] > highest {
			up, highest = i, r
		}
		if r+atLow[i] < lowest {
			down, lowest = i, r
		}
	}
	return up, down
}

// curvature is that of the dual, when one coefficient rises as another falls.
func (s *pairwise) curvature(i, j int, between float64) float64 {
	return max(s.diagonal[i]+s.diagonal[j]-2*between, scalar.Epsilon*s.diagonal[i])
}

// partner returns the row whose fall gains most, as Fan, Chen and Lin choose it.
func (s *pairwise) partner(up int) (down int) {
	row, highest, own, gain := s.X.Row(up), s.rest[up], s.diagonal[up], 0.0
	rest, atLow, diagonal := s.rest[:len(row)], s.atLow[:len(row)], s.diagonal[:len(row)]
	for j, between := range row {
		gap := highest - rest[j] - atLow[j]
		if gap*math.Abs(gap) > gain*(own+diagonal[j]-2*between) && gap > 0 {
			down, gain = j, gap*gap/s.curvature(up, j, between)
		}
	}
	return down
}

func (s *pairwise) trade(up, down int) {
	rise, fall := s.high[up]-s.coef[up], s.coef[down]-s.low[down]
	step := min((s.rest[up]-s.rest[down])/s.curvature(up, down, s.X.Row(up)[down]), rise, fall)
	raised, lowered := s.coef[up]+step, s.coef[down]-step
	if step == rise {
		raised = s.high[up]
	}
	if step == fall {
		lowered = s.low[down]
	}
	s.move(up, raised)
	s.move(down, lowered)
}

func (s *pairwise) move(i int, to float64) {
	to = min(max(to, s.low[i]), s.high[i])
	simd.Axpy(s.rest, s.X.Row(i), s.coef[i]-to)
	s.set(i, to)
}

func (s *pairwise) set(i int, coef float64) {
	s.coef[i], s.atLow[i], s.atHigh[i] = coef, 0, 0
	if coef <= s.low[i] {
		s.atLow[i] = math.Inf(1)
	}
	if coef >= s.high[i] {
		s.atHigh[i] = math.Inf(1)
	}
}

// finish returns the optimum of the dual if the coefficients at a limit stay there. The
// others are then cut back to their limits. It is unchecked.
func (s *pairwise) finish(ctx context.Context, intercept float64) (Solution, error) {
	var free []int
	for i, a := range s.coef {
		if s.low[i] < a && a < s.high[i] {
			free = append(free, i)
		}
	}
	found := Solution{Weights: slices.Clone(s.coef), Intercept: intercept, Pivots: s.steps}
	if len(free) > 0 {
		if err := s.solveFree(ctx, free, &found); err != nil {
			return Solution{}, err
		}
	}
	for i, a := range found.Weights {
		found.Weights[i] = min(max(a, s.low[i]), s.high[i])
	}
	found.Dual = floats.MulTo(make([]float64, len(s.Y)), found.Weights, s.Y)
	return found, nil
}

// solveFree puts the free rows on the margin. A constant added to their Gram matrix, which
// the intercept makes up for, gives it full rank wherever the bordered system has that.
func (s *pairwise) solveFree(ctx context.Context, free []int, found *Solution) error {
	l, constant := tile.NewLower[float64](ctx, len(free)), 0.0
	if err := picked(s.X, free).FillLower(ctx, "", l); err != nil {
		return err
	}
	if s.Intercept {
		constant = slices.Min(l.Diagonal())
		for j := range l.Tiles() {
			floats.AddConst(constant, l.Column(j).Data)
		}
	}
	if _, err := chol.Dropping(ctx, l, 1e-13); err != nil {
		return err
	}
	sides := tile.New[float64](2, len(free))
	for range 2 {
		imbalance := floats.Sum(found.Weights)
		for at, i := range free {
			sides.Row(0)[at] = simd.Remainder(s.Y[i]-found.Intercept, s.X.Row(i), found.Weights) - constant*imbalance
			sides.Row(1)[at] = 1
		}
		if err := chol.Solve(ctx, l, sides); err != nil {
			return err
		}
		if s.Intercept {
			change := (floats.Sum(sides.Row(0)) + imbalance) / floats.Sum(sides.Row(1))
			simd.Axpy(sides.Row(0), sides.Row(1), -change)
			found.Intercept += change
		}
		for at, i := range free {
			found.Weights[i] += sides.Row(0)[at]
		}
	}
	return nil
}

// intercept is the middle of those that the rows allow.
func (s *pairwise) intercept() float64 {
	if !s.Intercept {
		return 0
	}
	up, down := s.extremes()
	return (s.at(up, s.at(down, 0)) + s.at(down, s.at(up, 0))) / 2
}

// solveByDescent returns a checked solution, if a share of the interior point's work finds one.
func (k kernelProblem) solveByDescent(ctx context.Context) (Solution, bool) {
	s, n := k.newPairwise(), len(k.Y)
	if slices.Min(k.diagonal) <= 0 {
		return Solution{}, false
	}
	for _, tol := range []float64{1e-4, 1e-6, 1e-8, 1e-11} {
		if !s.descend(ctx, tol, n/8*(n/8)) {
			break
		}
		found, err := s.finish(par.Quiet(ctx), s.intercept())
		if err == nil && k.certify(ctx, &found) == nil && found.Gap <= k.Tol {
			return found, true
		}
	}
	return Solution{}, false
}

// certify checks multipliers that are not yet scaled to sum to 1.
func (k kernelProblem) certify(ctx context.Context, s *Solution) error {
	if k.isSoft() {
		return k.certifySoft(ctx, s)
	}
	floats.Scale(1/floats.Sum(s.Dual), s.Dual)
	return k.certifyClassifier(ctx, s, k.rowNoise(ctx, *s))
}

// solveSoft lets the interior point find the coefficients that are at a limit.
func (k kernelProblem) solveSoft(ctx context.Context) (Solution, error) {
	rough, err := run(ctx, k.Problem)
	if err != nil {
		return Solution{}, err
	}
	s := k.newPairwise()
	s.coef = k.signed(rough.Dual)
	found, err := s.finish(par.Quiet(ctx), rough.Intercept)
	if err != nil {
		return Solution{}, err
	}
	found.Interior = rough.Interior
	if k.certifySoft(ctx, &found) == nil {
		return found, nil
	}
	err = k.certifySoft(ctx, &rough)
	return rough, err
}
