package smo

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
)

// With K = I and labels 1, 1, −1, a hard margin has a = (⅔, ⅔, −4/3) and b = ⅓. A cost of 1 on
// the last row holds its coefficient at −1, which leaves (½, ½) and b = ½.
func TestDescentAndFinish(t *testing.T) {
	gram := tile.Dense{Rows: 3, Cols: 3, Stride: 3, Data: []float64{1, 0, 0, 0, 1, 0, 0, 0, 1}}
	for _, c := range []struct{ costs, want []float64 }{
		{want: []float64{2.0 / 3, 2.0 / 3, -4.0 / 3, 1.0 / 3}},
		{costs: []float64{5, 5, 1}, want: []float64{0.5, 0.5, -1, 0.5}},
	} {
		s := New(Problem{Gram: gram, Y: []float64{1, 1, -1}, Costs: c.costs, Intercept: true})
		reached := s.Descend(t.Context(), 1e-2, 100)
		rough, intercept := s.Iterate()
		coef, intercept, err := s.Finish(t.Context(), rough, intercept, 10)
		if got := append(coef, intercept); !reached || err != nil || !floats.EqualApprox(got, c.want, 1e-14) {
			t.Errorf("at the costs %v, a and b are %v, with %v", c.costs, got, err)
		}
	}
}
