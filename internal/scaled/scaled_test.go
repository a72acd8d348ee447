package scaled

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/evidence"
	"github.com/minnorm/minnorm/internal/tile"
)

func noLimit(float64) error { return nil }

// Whatever the order of the lines, Zθ is a row's scale times the given row's value.
func TestUnscalingKeepsEveryRowsValue(t *testing.T) {
	x := tile.Dense{Rows: 3, Cols: 2, Stride: 2, Data: []float64{1990, 1e-6, 2000, -3e-6, 2020, 2e-6}}
	for _, q := range []float64{1, 2} {
		given := evidence.Program{X: x, Y: []float64{1, -1, 1}, Q: q, Intercept: true}
		p, err := New(t.Context(), given, Settings{}, noLimit)
		if err != nil {
			t.Fatal(err)
		}
		p.Rows.BringForward([]int{2, 0})
		p.Cols.BringForward([]int{1, 2})
		theta := []float64{0.5, -2, 3}
		weights, intercept, _ := p.Unscale(Iterate{Theta: p.Cols.ByIndex(theta), Alpha: make([]float64, 3)})
		for at, row := range p.Rows.Lines {
			got := given.Y[row.Index] * (floats.Dot(x.Row(row.Index), weights) + intercept)
			if want := floats.Dot(p.Z.Row(at), theta) / row.Low; !(math.Abs(got/want-1) < 1e-12) {
				t.Errorf("q = %v: row %d has the margin %v, and %v in Z", q, row.Index, got, want)
			}
		}
	}
}

func TestAGramMatrixComesBackExactly(t *testing.T) {
	gram := NewGram(3).Copy(tile.Dense{Rows: 3, Cols: 3, Stride: 3, Data: []float64{7, 1, 0.1, 1, 300, 2, 0.1, 2, 0.3}})
	want := gram.Clone()
	given := evidence.Program{X: gram, Y: []float64{1, -1, 1}, Q: 2, Kernel: true, Intercept: true}
	p, err := New(t.Context(), given, Settings{Anchor: 7}, noLimit)
	if err != nil {
		t.Fatal(err)
	}
	p.Rows.BringForward([]int{2, 0})
	if p.Release(); !slices.Equal(gram.Clone().Data, want.Data) {
		t.Errorf("got %v", gram.Clone().Data)
	}
}
