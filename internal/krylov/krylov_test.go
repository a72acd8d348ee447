package krylov

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// laplace returns exp(−‖x − z‖) on random points, with every seventh row left out.
func laplace(t *testing.T, n, d int) Problem {
	rng, points := rand.New(rand.NewPCG(1, 2)), tile.New[float64](n, d)
	for i := range points.Data {
		points.Data[i] = rng.Float64()
	}
	k, counts := tile.NewLower[float64](t.Context(), n), make([]float64, n)
	for i := range n {
		counts[i] = float64(min(i%7, 1))
		for j := range min(n, (i/k.Edge+1)*k.Edge) {
			*k.At(i, j) = math.Exp(-floats.Distance(points.Row(i), points.Row(j), 2))
		}
	}
	operator := tile.Entrywise{Source: tile.Stored(k)}
	return Problem{Operator: operator, Entries: tile.Stored(k), Diagonal: k.Diagonal(), Counts: counts, Points: points}
}

func smallPlan(n, d int) Plan { return Plan{Rows: n, Cols: d, Targets: 1, Rank: 32, Neighbours: 64} }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheTreeFindsWhatAScanFinds(t *testing.T) {
	const n = 900
	for _, d := range []int{1, 3} {
		a := must(newMatrix(laplace(t, n, d)))
		g := must(newGrouping(t.Context(), a, smallPlan(n, d)))
		if all := slices.Sorted(slices.Values(slices.Concat(g.groups...))); !slices.Equal(all, a.used) {
			t.Fatal("the groups do not hold each row once")
		}
		scanned, searched := make([]ballot, n), make([]ballot, n)
		err := errors.Join(scan(t.Context(), a, g, scanned), newTree(t.Context(), a, g).fill(t.Context(), searched))
		if last := g.groups[len(g.groups)-1][0]; err != nil || scanned[last].count != ballotSize {
			t.Fatalf("a ballot has %d rows, with %v", scanned[last].count, err)
		}
		if !slices.Equal(scanned, searched) {
			t.Errorf("the ballots differ at d = %d", d)
		}
	}
}

// Unpreconditioned, this matrix has a condition number above 1e4.
func TestThePreconditionerIsSymmetricAndNearTheInverse(t *testing.T) {
	const n = 400
	s := must(New(t.Context(), laplace(t, n, 2), smallPlan(n, 2), 0))
	units := tile.New[float64](len(s.a.used), n)
	for r, i := range s.a.used {
		units.Row(r)[i] = 1
	}
	inverse, columns := units.Clone(), units.Clone()
	err := errors.Join(s.m.apply(t.Context(), inverse, units), s.a.multiply(t.Context(), columns, units, units.Clone()))
	if err != nil {
		t.Fatal(err)
	}
	dense := func(m tile.Dense) *mat.Dense { return mat.NewDense(m.Rows, m.Cols, m.Data) }
	var square, product mat.Dense
	square.Mul(dense(inverse), dense(units).T())
	// At the pivots GᵀG is 1/shift, which Woodbury's identity cancels.
	if !mat.EqualApprox(&square, square.T(), 10*0x1p-52/shift) {
		t.Error("the preconditioner is not symmetric")
	}
	product.Mul(dense(inverse), dense(columns).T())
	var eigen mat.Eigen
	eigen.Factorize(&product, mat.EigenNone)
	for _, v := range eigen.Values(nil) {
		if real(v) < 0.5 || real(v) > 2 {
			t.Fatalf("the preconditioned matrix has the eigenvalue %v", v)
		}
	}
}

func TestACourseIsCarriedOnInALine(t *testing.T) {
	var falling, flat course
	for pass := range 21 {
		falling.record(30 - float64(pass))
		flat.record(30 + float64(pass%2))
	}
	if got := falling.total(20, 100); got != 31 || falling.isHopeless(10) || !falling.isHopeless(9) {
		t.Errorf("ten passes from the goal, the total is %d", got)
	}
	if !flat.isHopeless(1e9) || flat.total(20, 1e9) != 0 || flat[:20].isHopeless(1) {
		t.Error("a flat course is misjudged")
	}
}

func TestARehearsalForetellsThePasses(t *testing.T) {
	const n, d, tol = 2400, 8, 1e-10
	p, plan := laplace(t, n, d), NewPlan(n, d, 1)
	s, y := must(New(t.Context(), p, plan, 0)), chol.Probe(n)
	floats.Mul(y, p.Counts)
	goals := []float64{tol * floats.Norm(y, 2)}
	err := s.Solve(t.Context(), tile.New[float64](1, n), tile.Vector(y), goals, func(int) float64 { return 99 })
	if err != nil {
		t.Fatal(err)
	}
	passes := float64(s.Passes)
	if Rehearse(t.Context(), p, plan, 0, tol, 2*passes) != nil ||
		Rehearse(t.Context(), p, plan, 0, tol, passes/2) == nil {
		t.Errorf("the rehearsal is not within a factor of 2 of the %v passes", passes)
	}
}

// recursive multiplies by ρ^|i−j| in linear time, as the sum of two first-order filters.
type recursive struct {
	tile.Operator
	rho float64
}

func (r recursive) Apply(_ context.Context, _ string, dst, v tile.Dense) error {
	for t := range v.Rows {
		x, sum, forward, backward := v.Row(t), dst.Row(t), 0.0, 0.0
		for i := range x {
			j := len(x) - 1 - i
			forward, backward = r.rho*forward+x[i], r.rho*backward+x[j]
			sum[i] += forward - x[i]
			sum[j] += backward
		}
	}
	return nil
}

// The entries are those of another ρ, so only the operator can lead to this solution.
func TestAnyOperatorServes(t *testing.T) {
	const n, rho = 300, 0.5
	near := tile.NewLower[float64](t.Context(), n)
	for i := range n {
		for j := range min(n, (i/near.Edge+1)*near.Edge) {
			*near.At(i, j) = math.Pow(0.4, math.Abs(float64(i-j)))
		}
	}
	p := Problem{Operator: recursive{rho: rho}, Entries: tile.Stored(near), Diagonal: vec.Ones(n), Counts: vec.Ones(n)}
	coef := tile.New[float64](1, n)
	must(0, must(New(t.Context(), p, smallPlan(n, 1), 0)).Solve(
		t.Context(), coef, tile.Vector(vec.Ones(n)), []float64{1e-12}, func(int) float64 { return 99 }))
	want := vec.Filled(n, (1-rho)/(1+rho))
	if want[0], want[n-1] = 1/(1+rho), 1/(1+rho); !floats.EqualApprox(coef.Data, want, 1e-11) {
		t.Errorf("the solution starts %v, want %v", coef.Data[:3], want[:3])
	}
}
