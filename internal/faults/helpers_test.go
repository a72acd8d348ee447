package faults

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// table returns the n×d matrix of f(i, j), filled row by row.
func table(n, d int, f func(i, j int) float64) *mat.Dense {
	x := mat.NewDense(n, d, nil)
	for i := range n {
		for j := range d {
			x.Set(i, j, f(i, j))
		}
	}
	return x
}

// normal returns an n×d matrix of normal draws with the given deviation.
func normal(seed uint64, n, d int, deviation float64) *mat.Dense {
	rng := rand.New(rand.NewPCG(seed, 0))
	return table(n, d, func(int, int) float64 { return deviation * rng.NormFloat64() })
}

// perRow returns f of each row of x.
func perRow(x *mat.Dense, f func(i int, row []float64) float64) *mat.VecDense {
	y := mat.NewVecDense(x.RawMatrix().Rows, nil)
	for i := range y.Len() {
		y.SetVec(i, f(i, x.RawRowView(i)))
	}
	return y
}

func vector(v ...float64) *mat.VecDense { return mat.NewVecDense(len(v), v) }

func column(v ...float64) *mat.Dense { return mat.NewDense(len(v), 1, v) }

// powers returns the columns 1, x, …, x^degree of a column x.
func powers(x *mat.Dense, degree int) *mat.Dense {
	return table(x.RawMatrix().Rows, degree+1, func(i, j int) float64 { return math.Pow(x.At(i, 0), float64(j)) })
}

func sign(v float64) float64 { return math.Copysign(1, v) }

// distance returns ‖got − want‖₂/‖want‖₂.
func distance(got, want mat.Matrix) float64 {
	var diff mat.Dense
	diff.Sub(got, want)
	return mat.Norm(&diff, 2) / mat.Norm(want, 2)
}

// refused reports whether err is an honest "float64 cannot tell". Any other
// error ends the test.
func refused(t *testing.T, err error, alsoHonest ...error) bool {
	t.Helper()
	if err == nil {
		return false
	}
	for _, honest := range append(alsoHonest, minnorm.ErrNoConvergence) {
		if errors.Is(err, honest) {
			t.Logf("refused: %v", err)
			return true
		}
	}
	t.Fatalf("got %q; want the answer, or ErrNoConvergence", err)
	return true
}
