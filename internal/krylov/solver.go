package krylov

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

// A Stall is an error that says that conjugate gradients will not solve a problem. It does not prove that the
// matrix is singular.
type Stall string

func (s Stall) Error() string { return string(s) }

func stall(format string, args ...any) error { return Stall(fmt.Sprintf(format, args...)) }

const errSingular = Stall("K + Ridge·I is singular to within rounding, or not positive definite")

// A Solver is a problem with its preconditioner.
type Solver struct {
	Method
	// Condition is a lower estimate of the 1-norm condition number, after scaling to unit diagonal. The first
	// Solve sets it.
	Condition float64

	a       *matrix
	m       *preconditioner
	weights []float64 // convert a scaled residual to the caller's units, counting equal rows
}

// New builds the preconditioner. The caller must have claimed the plan's bytes, plus held bytes of its own.
func New(ctx context.Context, p Problem, plan Plan, held float64) (*Solver, error) {
	a, err := newMatrix(p)
	if err != nil {
		return nil, err
	}
	s := &Solver{a: a, weights: make([]float64, a.size())}
	for _, i := range a.used {
		s.weights[i] = math.Sqrt(p.Counts[i]) / a.scale[i]
	}
	if s.m, err = newPreconditioner(ctx, a, plan, held); err != nil {
		return nil, err
	}
	var scratch tile.Dense
	s.Precondition = s.m.apply
	s.Multiply = func(ctx context.Context, dst, v tile.Dense) error {
		return a.multiply(ctx, dst, v, scratch.Reshape(v.Rows, v.Cols))
	}
	rows := a.Constraints.Clone()
	tile.ScaleCols(rows, a.scale)
	return s, s.Constrain(ctx, rows, rows)
}

// A Budget returns how many more passes are worth making, given the number made so far.
type Budget func(passes int) float64

// probes is the number of extra right-hand sides in the first Solve. One is random, and detects a singular
// matrix: the iteration may converge for a y in the matrix's range, but cannot for a random one. The other is
// the unit vector that the inverse stretches most, which gives the inverse's 1-norm.
const probes = 2

// Solve solves for each row of y, and adds the solution to that row of coef. It iterates until the norm of
// the recursively updated residual is within that row's goal. That residual keeps falling after rounding has
// stopped the true one, so the caller must measure the true one. After a Stall, coef holds the progress so
// far.
func (s *Solver) Solve(ctx context.Context, coef, y tile.Dense, goals []float64, budget Budget) error {
	first := s.Condition == 0
	var searches []*search
	for t, goal := range goals {
		rest := make([]float64, y.Cols)
		simd.Multiply(rest, y.Row(t), s.a.scale)
		searches = append(searches, newSearch(rest, s.weights, goal))
	}
	if first {
		added, err := s.newProbes(ctx)
		if err != nil {
			return err
		}
		searches = append(searches, added...)
	}
	err := s.converge(ctx, searches, budget)
	for t := range goals {
		simd.Multiply(searches[t].x, searches[t].x, s.a.scale)
		floats.Add(coef.Row(t), searches[t].x)
	}
	if err != nil || !first {
		return err
	}
	return s.judge(searches[len(goals)].x, searches[len(goals)+1].x)
}

// Check returns K times each row of coef, in one more pass.
func (s *Solver) Check(ctx context.Context, coef tile.Dense) (tile.Dense, error) {
	product := tile.New[float64](coef.Rows, coef.Cols)
	if err := s.a.Operator.Apply(ctx, "", product, coef); err != nil {
		return tile.Dense{}, err
	}
	s.Passes++
	par.Report(ctx, stage, s.Passes, s.Passes)
	return product, nil
}

// randomProbe is fixed, and zero on the rows that are left out.
func (s *Solver) randomProbe() []float64 {
	v := chol.Probe(s.a.size())
	for i, scale := range s.a.scale {
		if scale == 0 {
			v[i] = 0
		}
	}
	return v
}

func (s *Solver) newProbes(ctx context.Context) ([]*search, error) {
	// The random probe's component along any null vector is about 1, and is below randomGoal only one time in
	// a thousand. The unit vector gives only an estimate, so its goal is looser.
	const randomGoal, unitGoal = 1e-3, 1e-2

	// One step of Hager's method, on the preconditioner, from the random probe.
	v, image := s.randomProbe(), make([]float64, s.a.size())
	steps := []func(){
		func() { setToLargest(v, image) },
		func() {
			for _, i := range s.a.used {
				v[i] = math.Copysign(1, image[i])
			}
		},
		func() { setToLargest(v, image) },
	}
	for _, step := range steps {
		if err := s.m.apply(ctx, tile.Vector(image), tile.Vector(v)); err != nil {
			return nil, err
		}
		step()
	}
	return []*search{newSearch(s.randomProbe(), nil, randomGoal), newSearch(v, nil, unitGoal)}, nil
}

// setToLargest makes unit the unit vector along v's largest entry.
func setToLargest(unit, v []float64) {
	largest := floats.MaxIdx(v)
	if least := floats.MinIdx(v); -v[least] > v[largest] {
		largest = least
	}
	clear(unit)
	unit[largest] = 1
}

// judge sets Condition from the solutions for the probes, or returns errSingular. For the scaled matrix A, no
// pivot of any Cholesky factorisation is below 1/‖A⁻¹‖. So A has full rank if that bound is well above
// chol.PivotFloor.
func (s *Solver) judge(random, unit []float64) error {
	const margin = 4
	rayleigh := simd.Dot(random, random) / math.Abs(simd.Dot(random, s.randomProbe()))
	inverse := max(floats.Norm(unit, 1), rayleigh)
	if !(margin*inverse*chol.PivotFloor(s.a.size()) < 1) {
		return errSingular
	}
	s.Condition = max(s.m.norm*inverse, 1)
	return nil
}
