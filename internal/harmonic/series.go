package harmonic

import (
	"math"
	"math/cmplx"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/minnorm/minnorm/internal/poly"
	"github.com/minnorm/minnorm/internal/vec"
)

// Series returns the first Terms coefficients.
func Series(coefficient func(j int) float64) []float64 {
	return vec.Generate(Terms, coefficient)
}

// LogExp returns the logarithms of the coefficients of exp(u·t).
func LogExp(u float64) func(j int) float64 {
	return func(j int) float64 { return float64(j)*math.Log(u) - logFactorial(float64(j)) }
}

// Gaussian is exp(−u·(1 − t)).
func Gaussian(u float64) Kernel {
	poisson := func(j int) float64 { return math.Exp(float64(j)*math.Log(u) - u - logFactorial(float64(j))) }
	drop := func(theta float64) float64 { return -math.Expm1(-2 * u * math.Pow(math.Sin(theta/2), 2)) }
	return Kernel{Coef: Series(poisson), Drop: drop}
}

// Laplace is exp(−c·√(1 − t)).
func Laplace(c float64) Kernel {
	coef := make([]float64, Terms)
	coef[0] = math.Exp(-c)
	coef[1] = c * coef[0] / 2
	for i := range Terms - 2 {
		j := float64(i)
		coef[i+2] = ((4*j+2)*(j+1)*coef[i+1] + c*(c*coef[i])) / (4 * (j + 1) * (j + 2))
	}
	drop := func(theta float64) float64 { return -math.Expm1(-c * math.Sqrt2 * math.Sin(theta/2)) }
	return Kernel{Coef: coef, Drop: drop}
}

func logFactorial(n float64) float64 {
	v, _ := math.Lgamma(n + 1)
	return v
}

// Tangent returns Taylor coefficient i ≥ 0 of the neural tangent kernel U(t)/4π, where
//
//	U(t) = 1 + (3π/2)·t + Σ C(2j,j)·(4j + 1)·t^2j/(4^j·(2j − 1)²).
func Tangent(i int) float64 {
	switch {
	case i == 1:
		return 3.0 / 8
	case i%2 == 1:
		return 0
	}
	return evenTangent(float64(i))
}

func evenTangent(i float64) float64 {
	return math.Exp(logHalfBinomial(i, i/2)) * (2*i + 1) / ((i - 1) * (i - 1)) / (4 * math.Pi)
}

// Arc returns coefficient i ≥ 0 of (√(1 − t²) + (π − arccos t)·t)/π, which is
//
//	t/2 + Σ C(2j,j)·t^2j/(4^j·(2j − 1)²·π).
func Arc(i int) float64 {
	if i == 1 {
		return 0.5
	}
	return 4 * Tangent(i) / float64(2*i+1)
}

// logHalfBinomial returns log(C(n,k)/2ⁿ).
func logHalfBinomial(n, k float64) float64 {
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k) - n*math.Ln2
}

// BiasedTangent is Tangent for U((1 + t)/2). Term j of U contributes the fraction C(j,i)/2^j of its
// coefficient to degree i, and those fractions are concentrated around j = 2i.
func BiasedTangent(degree int) (sum float64) {
	i := float64(degree)
	j := 2 * math.Ceil(max(i/2, i-7*math.Sqrt(i)))
	if degree <= 1 {
		sum = Tangent(1) / 2
	}
	for term := evenTangent(j) * math.Exp(logHalfBinomial(j, i)); j < 2*i || term > 1e-17*sum; j += 2 {
		sum += term
		term *= (j - 1) * (j - 1) * (2*j + 5) / (4 * (2*j + 1) * (j + 1 - i) * (j + 2 - i))
	}
	return sum
}

// DeepTangent returns the series of a deep tangent kernel, with the given weight
// and bias variances, on rows of length √d.
func DeepTangent(depth int, weight, bias float64) []float64 {
	return taylor(func(t complex128) complex128 {
		// The recursion tracks gap = 1 − cos θ, because the angle θ between the rows shrinks with each layer,
		// and a cosine near 1 would lose its digits.
		variance := weight + bias
		gap, tangent := (1-t)*complex(weight/variance, 0), t*complex(weight, 0)+complex(bias, 0)
		for range depth {
			sine := cmplx.Sqrt(gap) * cmplx.Sqrt(2-gap)
			theta, passed := angle(gap, sine), weight*variance/2
			variance = passed + bias
			gap = complex(passed/variance, 0) * (gap - (sine-theta*(1-gap))*(1/math.Pi))
			tangent = complex(variance, 0)*(1-gap) + complex(weight/2, 0)*tangent*(1-theta*(1/math.Pi))
		}
		return tangent
	})
}

// angle returns θ from 1 − cos θ and sin θ, and keeps its relative accuracy near zero.
func angle(gap, sine complex128) complex128 {
	if math.Abs(real(gap))+math.Abs(imag(gap)) > 1e-3 {
		return -1i * cmplx.Log(1-gap+1i*sine)
	}
	return sine * (1 + gap*(1.0/3+gap*(2.0/15+gap*(2.0/35+gap*(8.0/315)))))
}

// taylor computes the Taylor coefficients of h from Cauchy's integral, by an FFT. The circle is so near the
// unit circle that rounding errors grow only 50 times, and the aliasing error is below 1e-13.
func taylor(h func(complex128) complex128) []float64 {
	const points, logRadius = 8 * Terms, -4.0 / Terms
	values := make([]complex128, points/2+1)
	for i := range values {
		values[i] = h(cmplx.Exp(complex(logRadius, -2*math.Pi*float64(i)/points)))
	}
	scaled, floor := fourier.NewFFT(points).Sequence(nil, values), 1e-15*points*real(values[0])
	return Series(func(j int) float64 {
		if scaled[j] < floor {
			return 0
		}
		return scaled[j] / points * math.Exp(-logRadius*float64(j))
	})
}

// PastLinear returns h(t) − h(0) − h′(0)·t, given h(t) and the coefficients.
func PastLinear(t, value float64, coefficient func(j int) float64) float64 {
	difference, series := value-coefficient(0)-coefficient(1)*t, 0.0
	for j := 40; j >= 2; j-- {
		series = series*t + coefficient(j)
	}
	// The subtraction suffers cancellation only at small t, where the series converges quickly.
	if math.Abs(series*t*t-difference) < 1e-14*value {
		return series * t * t
	}
	return difference
}

// MaternFactor returns the polynomial f for which the Matérn kernel of ν = order + ½ is f(s)·e⁻ˢ.
func MaternFactor(order int) []float64 {
	coef := []float64{1}
	for j := range order {
		coef = append(coef, coef[j]*float64(2*(order-j))/float64((2*order-j)*(j+1)))
	}
	return coef
}

// Matern returns the Matérn kernel of ν = order + ½, at s = c·√(1 − t). Its derivative with respect to t is a
// multiple of the kernel of the order below, so its series is the Laplace kernel's, integrated order times.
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
