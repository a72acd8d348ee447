package nearest

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/minnorm/minnorm/internal/tile"
	"github.com/minnorm/minnorm/internal/vec"
)

// Every other table is on a coarse grid, and so is full of ties.
func TestNearestMatchesAScan(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for trial := range 60 {
		points := tile.New[float64](1+rng.IntN(700), 1+trial%5)
		for at := range points.Data {
			if points.Data[at] = rng.NormFloat64(); trial%2 == 1 {
				points.Data[at] = math.Round(points.Data[at])
			}
		}
		search := New(points).NewSearch()
		for range 10 {
			x := vec.Generate(points.Cols, func(int) float64 { return rng.NormFloat64() })
			distance := func(i int) float64 { return floats.Distance(points.Row(i), x, 2) }
			count, before := 1+rng.IntN(40), 1+rng.IntN(points.Rows)
			want := slices.Sorted(slices.Values(vec.Generate(before, distance)))[:min(count, before)]
			found := search.Nearest(x, count, before)
			if !floats.EqualApprox(vec.Map(found, distance), want, 1e-14) || slices.Max(found) >= before {
				t.Fatalf("trial %d: the %d nearest before row %d are %v", trial, count, before, found)
			}
		}
	}
}

// Each row is within a factor √2 of being as far as any from the rows before it.
func TestCoarseFirstIsNearlyMaximin(t *testing.T) {
	rng, points := rand.New(rand.NewPCG(3, 3)), tile.New[float64](700, 2)
	for at := range points.Data {
		points.Data[at] = math.Pow(rng.Float64(), 5)
	}
	order := New(points).CoarseFirst(t.Context(), []int{9})
	if order[0] != 9 || !slices.Equal(slices.Sorted(slices.Values(order)), vec.Indices(points.Rows)) {
		t.Fatalf("the order is %v", order)
	}
	squares := vec.Filled(points.Rows, math.Inf(1))
	for at, i := range order {
		if farthest := slices.Max(squares); squares[i] < farthest/2 {
			t.Fatalf("row %d of the order is at a squared distance of %g, and another at %g", at, squares[i], farthest)
		}
		for j := range squares {
			squares[j] = min(squares[j], squaredDistance(points.Row(i), points.Row(j)))
		}
	}
}
