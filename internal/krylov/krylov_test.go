package krylov

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/chol"
	"github.com/minnorm/minnorm/internal/tile"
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
	return Problem{Gram: tile.Stored(k), Diagonal: k.Diagonal(), Counts: counts, Points: points}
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
	if ratio := must(Rehearse(t.Context(), p, plan, 0, tol, 99)) / float64(s.Passes); ratio < 0.5 || ratio > 2 {
		t.Errorf("foretold %.2g times the %d passes", ratio, s.Passes)
	}
}
