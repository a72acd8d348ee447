package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// leastSquares has columns in three units, each 1e5 of its spread from zero, which
// is too much for the normal equations.
func (b *bench) leastSquares() {
	printTimeHeader()
	for _, size := range [][2]int{{2000, 500}, {500, 2000}} {
		n, d := size[0], size[1]
		x, y := gaussian(n, d), mat.VecDenseCopyOf(gaussian(n, 1).ColView(0))
		x.Apply(func(_, j int, v float64) float64 { return (1e5 + v) * math.Pow(10, float64(j%3-1)) }, x)
		us := ours(func() func() float64 {
			return must(minnorm.NewMinL2Interpolant(ctx, x, y, &minnorm.InterpolantOptions{LeastSquares: true})).Norm
		})
		b.compare(fmt.Sprintf("Ill-conditioned, %d×%d", n, d), us, b.peer.contender("NumPy lstsq", []mat.Matrix{x, y}))
	}
}
