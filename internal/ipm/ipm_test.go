package ipm

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/scaled"
	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// newProgram has the rows (1, 0, 1) and (0, 1, 1), both labelled 1, and a third that is clear of
// its margin. By symmetry θ = (t, t, 1 − t), and the least ℓq norm has 1/t = 1 + 2^(1/(q − 1)).
func newProgram(t *testing.T, q float64) *scaled.Program {
	x := tile.Dense{Rows: 3, Cols: 3, Stride: 3, Data: []float64{1, 0, 1, 0, 1, 1, -1, -1, -3}}
	given := evidence.Program{X: x, Y: []float64{1, 1, -1}, Q: q, Tol: 1e-9}
	p, err := scaled.New(t.Context(), given, scaled.Settings{}, func(float64) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestFollowReachesTheOptimum(t *testing.T) {
	for _, q := range []float64{1.5, 2, 4} {
		for _, useQR := range []bool{false, true} {
			p, share := newProgram(t, q), 1/(1+math.Pow(2, 1/(q-1)))
			it, err := Follow(t.Context(), p, Options{UseQR: useQR})
			if err != nil {
				t.Fatal(err)
			}
			weights, _, alpha := p.Unscale(it)
			if !floats.EqualApprox(weights, []float64{share, share, 1 - share}, 1e-7) || alpha[2] != 0 {
				t.Errorf("q = %v, QR %t: the weights are %v, and the multipliers %v", q, useQR, weights, alpha)
			}
		}
	}
}

func TestIdentifyPromisesTheOptimalBasis(t *testing.T) {
	p := newProgram(t, 1)
	it, err := Identify(t.Context(), p)
	rows, cols := vec.Ranked(it.RowPromise, 0), vec.Ranked(it.ColPromise, 0)
	if slices.Sort(rows); err != nil || !slices.Equal(rows, []int{0, 1}) || !slices.Equal(cols, []int{2}) {
		t.Errorf("the rows %v and the columns %v are promised, with %v", rows, cols, err)
	}
}
