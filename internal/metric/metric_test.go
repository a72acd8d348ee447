package metric

import (
	"math"
	"slices"
	"testing"

	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

func waves(rows, cols int) tile.Dense {
	m := tile.New[float64](rows, cols)
	copy(m.Data, vec.Generate(rows*cols, func(at int) float64 { return math.Sin(float64(at * at)) }))
	return m
}

// A fit finds its repeated rows by comparing them after the map.
func TestEqualRowsStayEqual(t *testing.T) {
	for _, n := range []int{2, band - 1, band + 1, band + 3, 2*band + 20} {
		x := waves(n, 37)
		copy(x.Row(n-1), x.Row(0))
		mapped, err := Chain{Linear(waves(70, 37))}.Apply(t.Context(), x, nil, "x", 0)
		if err != nil || !slices.Equal(mapped.Row(0), mapped.Row(n-1)) {
			t.Errorf("of %d rows, the first and last differ: %v", n, err)
		}
	}
}

func TestAWarpAndItsSlope(t *testing.T) {
	w := Warp{Centre: 10, Scale: 4, Linear: 0.5, Bends: []Bend{{At: 1, Width: 4, Height: 2}}}
	// At z = 4, the bend is 2·asinh(3/4) = 2·log 2, and its slope 2/5.
	if got := w.At(26); math.Abs(got-2-2*math.Ln2) > 1e-15 {
		t.Errorf("the value is %v", got)
	}
	if got := w.Slope(26); math.Abs(got-0.9/4) > 1e-15 {
		t.Errorf("the slope is %v", got)
	}
}
