package harmonic

import (
	"math"

	"github.com/minnorm/minnorm/internal/poly"
)

// MaternFactor returns the polynomial f for which the Matérn kernel of ν = order + ½ is f(s)·e⁻ˢ.
func MaternFactor(order int) []float64 {
	coef := []float64{1}
	for j := range order {
		coef = append(coef, coef[j]*float64(2*(order-j))/float64((2*order-j)*(j+1)))
	}
	return coef
}

// Matern is that kernel at s = c·√(1 − t). Its derivative in t is a multiple of the kernel of
// the order below, so its series is the Laplace kernel's, integrated so many times.
func Matern(order int, c float64) Kernel {
	coef := Laplace(c).Coef
	for p := 1; p <= order; p++ {
		for j := Terms - 1; j > 0; j-- {
			coef[j] = c * (c * coef[j-1]) / float64(2*(2*p-1)*j)
		}
		coef[0] = MaternAt(MaternFactor(p), c)
	}
	factor := MaternFactor(order)
	// Near zero, eˢ − f(s) is a series with no negative term.
	excess := make([]float64, 24)
	for j := 2; j < len(excess); j++ {
		excess[j] = 1/math.Gamma(float64(j+1)) - poly.Coefficient(factor, j)
	}
	excess[1] = 1 - poly.Coefficient(factor, 1)
	return Kernel{Coef: coef, Drop: func(theta float64) float64 {
		s := c * math.Sqrt2 * math.Sin(theta/2)
		if s < 1 {
			return poly.Eval(excess, s) * math.Exp(-s)
		}
		return 1 - MaternAt(factor, s)
	}}
}

// MaternAt returns f(s)·e⁻ˢ.
func MaternAt(factor []float64, s float64) float64 {
	if decay := math.Exp(-s); decay != 0 {
		return poly.Eval(factor, s) * decay
	}
	return 0
}
