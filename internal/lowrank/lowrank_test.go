package lowrank

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm/internal/tile"
)

func TestLeastRootIsTheFirstOfThree(t *testing.T) {
	for _, roots := range [][3]float64{{0.01, 0.02, 5}, {3, 40, 41}, {-7, -1, 2}} {
		a, b, c := roots[0], roots[1], roots[2]
		want := a
		if a < 0 {
			want = c
		}
		if got := leastRoot(-a*b*c, a*b+a*c+b*c, -a-b-c, 1); math.Abs(got-want) > 1e-12 {
			t.Errorf("the roots %v give %v", roots, got)
		}
	}
}

// Lanczos's estimate and Cholesky's proof must both agree with a dense decomposition.
func TestTheSpectralNormIsFoundAndProved(t *testing.T) {
	const rows, cols = 150, 90
	rng, whole := rand.New(rand.NewPCG(1, 1)), mat.NewDense(rows, cols, nil)
	var entries []placed
	var values []float64
	for _, at := range rng.Perm(rows * cols)[:2000] {
		entries = append(entries, placed{row: int32(at / cols), col: int32(at % cols), value: rng.NormFloat64() / 9})
	}
	c := newCompletion(rows, cols, entries)
	for _, e := range entries {
		whole.Set(int(e.row), int(e.col), e.value)
		values = append(values, e.value)
	}
	var svd mat.SVD
	svd.Factorize(whole, mat.SVDNone)
	norm, none := svd.Values(nil)[0], SVD{Left: tile.New[float64](rows, 0), Right: tile.New[float64](cols, 0)}
	for _, s := range []matrix{c.adjoint(t.Context(), values), dense{tile.Dense(whole.RawMatrix())}} {
		if _, got := outside(t.Context(), s, none, 4, 20, 1e-9, rng); got < norm*(1-1e-12) || got > norm+math.Abs(1-norm)/3 {
			t.Errorf("%T: the estimate is %v, and the norm %v", s, got, norm)
		}
		for _, factor := range []float64{1 - 1e-9, 1 + 1e-9} {
			if within, err := isWithin(t.Context(), s, cols, factor*norm); err != nil || within != (factor > 1) {
				t.Errorf("%T: %v times the norm gave %t and %v", s, factor, within, err)
			}
		}
	}
}
