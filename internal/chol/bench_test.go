package chol

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/minnorm/minnorm/internal/tile"
)

// BenchmarkEdge chose the steps of tile.Edge.
func BenchmarkEdge(b *testing.B) {
	for _, n := range []int{400, 1000, 2000, 4000, 8000} {
		x := tile.New[float64](n, 20)
		rng := rand.New(rand.NewPCG(1, 1))
		for i := range x.Data {
			x.Data[i] = rng.NormFloat64()
		}
		for _, edge := range []int{48, 96, 144, 192, 240} {
			b.Run(fmt.Sprintf("n=%d/edge=%d", n, edge), func(b *testing.B) {
				ctx := tile.WithEdge(context.Background(), edge)
				a := tile.NewLower[float64](ctx, n)
				for range b.N {
					b.StopTimer()
					if err := tile.Outer(x).FillLower(ctx, "", a); err != nil {
						b.Fatal(err)
					}
					for i := range n {
						*a.At(i, i)++
					}
					b.StartTimer()
					if err := Plain(ctx, a, 0); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(n)*float64(n)*float64(n)/3*float64(b.N)/float64(b.Elapsed().Nanoseconds()),
					"GFLOP/s")
			})
		}
	}
}
