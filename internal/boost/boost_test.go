package boost

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
)

func TestSearchPicksWhatAFullPassWould(t *testing.T) {
	const n, p = 40, 300
	rng, columns := rand.New(rand.NewPCG(1, 1)), tile.New[float64](p, n)
	for i := range columns.Data {
		columns.Data[i] = 2*rng.Float64() - 1
	}
	// These differ by less than float32 can see.
	for j := range p / 2 {
		floats.ScaleTo(columns.Row(p/2+j), 1+1e-10, columns.Row(j))
	}
	search, eta := NewSearch(columns), make([]float64, n)
	floats.AddConst(1, eta)
	for round := range 500 {
		eta[rng.IntN(n)] *= math.Exp(rng.NormFloat64())
		floats.Scale(1/floats.Sum(eta), eta)
		edges := make([]float64, p)
		for j := range edges {
			edges[j] = math.Abs(floats.Dot(columns.Row(j), eta))
		}
		got, edge, err := search.Best(t.Context(), eta)
		if want := floats.MaxIdx(edges); err != nil || got != want || math.Abs(math.Abs(edge)-edges[want]) > 1e-15 {
			t.Fatalf("round %d: column %d with edge %v and %v; want %d with %v",
				round, got, edge, err, want, edges[want])
		}
	}
}

// Z has the rows (6, 0) and (0, −3), so M = 6 and the first edge is 3.
func TestFirstRoundOfEachRule(t *testing.T) {
	rows := tile.Dense{Rows: 2, Cols: 2, Data: []float64{6, 0, 0, 3}, Stride: 2}
	for _, c := range []struct {
		rule Rule
		step float64
	}{{Edge, 3.0 / 36}, {LogOdds, math.Log(3) / 12}, {Fixed, 1.0 / 6}} {
		s, err := New(rows, []float64{1, -1}, Options{Rule: c.rule, Shrinkage: 0.5, Q: 1})
		if err != nil {
			t.Fatal(err)
		}
		if err := s.Round(t.Context()); err != nil {
			t.Fatal(err)
		}
		bound, _ := s.Bound()
		got := append(s.Weights().Dense(rows.Cols), bound, s.Loss(), float64(s.Errors()))
		want := []float64{c.step / 2, 0, 3, (math.Exp(-3*c.step) + 1) / 2, 1}
		if !floats.EqualApprox(got, want, 1e-15) {
			t.Errorf("the weights, bound, loss and errors are %v, want %v", got, want)
		}
	}
}
