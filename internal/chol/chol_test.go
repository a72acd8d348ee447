package chol

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/par"
	"github.com/minnorm/minnorm/internal/simd"
	"github.com/minnorm/minnorm/internal/tile"
)

var smallTiles = tile.WithEdge(par.With(context.Background(), par.Resources{Workers: 3}), 20)

func gaussian(rng *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(_, _ int, _ float64) float64 { return rng.NormFloat64() }, m)
	return m
}

func view(m *mat.Dense) tile.Dense { return tile.Dense(m.RawMatrix()) }

// withSpectrum returns Q·diag(λ)·Qᵀ and its pseudo-inverse, for rank eigenvalues
// that fall geometrically from 1 to least.
func withSpectrum(rng *rand.Rand, n, rank int, least float64) (a, inverse *mat.Dense) {
	var qr mat.QR
	var q mat.Dense
	qr.Factorize(gaussian(rng, n, n))
	qr.QTo(&q)
	values, inverses := mat.NewDiagDense(n, nil), mat.NewDiagDense(n, nil)
	for i := range rank {
		values.SetDiag(i, math.Pow(least, float64(i)/float64(max(rank-1, 1))))
		inverses.SetDiag(i, 1/values.At(i, i))
	}
	a, inverse = new(mat.Dense), new(mat.Dense)
	a.Product(&q, values, q.T())
	inverse.Product(&q, inverses, q.T())
	return a, inverse
}

func factorOf(a *mat.Dense) (*Factor, error) {
	return New(smallTiles, tile.NewLower[float64](smallTiles, a.RawMatrix().Rows), tile.Held(view(a), true), 0, 0)
}

func testPlain[T simd.Float](t *testing.T, eps float64) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{1, 2, 7, 8, 9, 17, 19, 20, 21, 39, 40, 41, 100} {
		a, _ := withSpectrum(rng, n, n, 1e-3)
		l := tile.NewLower[T](smallTiles, n)
		for i := range n {
			for j := range i + 1 {
				*l.At(i, j) = T(a.At(i, j))
			}
		}
		if err := Plain(smallTiles, l, 0); err != nil {
			t.Fatal(err)
		}
		for i := range n {
			for j := range i + 1 {
				rest := a.At(i, j)
				for k := range j + 1 {
					rest -= float64(*l.At(i, k)) * float64(*l.At(j, k))
				}
				if !(math.Abs(rest) <= float64(n+2)*eps) {
					t.Fatalf("n = %d: A − L·Lᵀ has %g at (%d,%d)", n, rest, i, j)
				}
			}
		}
	}
}

func TestPlainMultipliesBack(t *testing.T) {
	t.Run("float64", func(t *testing.T) { testPlain[float64](t, 0x1p-52) })
	t.Run("float32", func(t *testing.T) { testPlain[float32](t, 0x1p-23) })
}

// With 41 tiles a side, the stacks take every height.
func TestConcurrentStacksMatchGonum(t *testing.T) {
	const n, edge = 283, 7
	a, _ := withSpectrum(rand.New(rand.NewPCG(1, 2)), n, n, 1e-3)
	var oracle mat.Cholesky
	var want mat.TriDense
	if !oracle.Factorize(mat.NewSymDense(n, a.RawMatrix().Data)) {
		t.Fatal("gonum could not factorise")
	}
	oracle.LTo(&want)

	// factorise stops and resumes after the given rows of tiles.
	factorise := func(workers, border int) tile.Lower[float64] {
		ctx := tile.WithEdge(par.With(context.Background(), par.Resources{Workers: workers}), edge)
		l, rule := tile.NewLower[float64](ctx, n), above(0.0)
		if err := errors.Join(
			tile.Held(view(a), true).FillLower(ctx, "", l),
			factorisation[float64]{rule: rule}.run(ctx, l.Leading(border*edge)),
			factorisation[float64]{rule: rule, finished: border}.run(ctx, l),
		); err != nil {
			t.Fatal(err)
		}
		return l
	}
	for _, border := range []int{0, 1, 18, 19, 40} {
		alone, shared := factorise(1, border), factorise(3, border)
		for i := range n {
			for j := range i + 1 {
				if got := *shared.At(i, j); got != *alone.At(i, j) || !(math.Abs(got-want.At(i, j)) <= 1e-13) {
					t.Fatalf("border %d: (%d,%d) is %v, %v on one worker, and %v by gonum",
						border, i, j, got, *alone.At(i, j), want.At(i, j))
				}
			}
		}
	}
}

func TestSolveIsThePseudoInverse(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, n := range []int{1, 2, 19, 20, 21, 61, 130} {
		for _, rank := range []int{0, 1, n / 3, n / 2, n - 1, n} {
			a, inverse := withSpectrum(rng, n, rank, 1e-4)
			f, err := factorOf(a)
			if err != nil || f.Rank != rank {
				t.Fatalf("n = %d, rank %d: got %+v, %v", n, rank, f, err)
			}
			for _, rows := range []int{1, 25} {
				x := gaussian(rng, rows, n)
				var want mat.Dense
				want.Mul(x, inverse)
				if err := f.Solve(smallTiles, view(x)); err != nil {
					t.Fatal(err)
				}
				if x.Sub(x, &want); !(mat.Norm(x, 2) <= 1e-10*mat.Norm(&want, 2)) {
					t.Errorf("n = %d, rank %d, %d rows: off by %g", n, rank, rows, mat.Norm(x, 2))
				}
			}
			if rank == n {
				diagonal, err := f.InverseDiagonal(smallTiles)
				for i := range n {
					if err != nil || math.Abs(diagonal[i]/inverse.At(i, i)-1) > 1e-10 {
						t.Fatalf("n = %d: the inverse's diagonal is wrong in row %d: %v", n, i, err)
					}
				}
			}
		}
	}
}

func TestConditionIsCloseBelowTheTruth(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, least := range []float64{1, 1e-3, 1e-9} {
		a, _ := withSpectrum(rng, 70, 70, least)
		f, err := factorOf(a)
		var unit, inverse mat.Dense
		unit.Apply(func(i, j int, v float64) float64 { return v / math.Sqrt(a.At(i, i)*a.At(j, j)) }, a)
		if err := errors.Join(err, inverse.Inverse(&unit)); err != nil {
			t.Fatal(err)
		}
		if ratio := f.Condition / (mat.Norm(&unit, 1) * mat.Norm(&inverse, 1)); ratio < 1.0/3 || ratio > 1+1e-5 {
			t.Errorf("least eigenvalue %g: the estimate is %g times the truth", least, ratio)
		}
	}
}

func TestSingularMatricesThatFactoriseAreCaught(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	deceptive := 0
	for trial := range 3000 {
		n := 2 + trial%40
		source, l := tile.Outer(view(gaussian(rng, n, n-1))), tile.NewLower[float64](smallTiles, n)
		if source.FillLower(smallTiles, "", l) == nil && Plain(smallTiles, l, 0) == nil {
			deceptive++
		}
		if f, err := New(smallTiles, l, source, 0, 0); err != nil || f.Rank != n-1 {
			t.Errorf("trial %d, order %d: got %+v, %v", trial, n, f.Rank, err)
		}
	}
	if deceptive < 500 {
		t.Errorf("only %d matrices passed the plain factorisation", deceptive)
	}
}

func TestIndefiniteMatricesAreRefused(t *testing.T) {
	hidden := mat.NewDense(50, 50, nil) // rank one on its diagonal, but not off it
	hidden.Apply(func(_, _ int, _ float64) float64 { return 1 }, hidden)
	hidden.Set(47, 3, 1+1e-6)
	hidden.Set(3, 47, 1+1e-6)
	for i, a := range []*mat.Dense{
		mat.NewDense(1, 1, []float64{-1}), mat.NewDense(2, 2, []float64{1, 2, 2, 1}),
		mat.NewDense(2, 2, []float64{0, 1, 1, 0}), mat.NewDense(2, 2, []float64{0, 1e-30, 1e-30, 0}), hidden,
	} {
		if _, err := factorOf(a); !errors.Is(err, errs.ErrNotPositiveSemidefinite) {
			t.Errorf("matrix %d: got %v", i, err)
		}
	}
}
