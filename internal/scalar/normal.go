package scalar

import "math"

// Density is the standard normal density.
func Density(x float64) float64 { return math.Exp(-x*x/2) * (1 / math.Sqrt2 / math.SqrtPi) }

// CDF is the standard normal distribution function, accurate in its lower tail.
func CDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

// A Part holds the moments of the positive part R = max(X, 0) of a random variable X.
type Part struct {
	Share, Mean, Square float64 // P(R > 0), E[R] and E[R²]
}

// PositivePart returns the moments of (mean + deviation·G)₊, for a standard
// normal G.
func PositivePart(mean, deviation float64) Part {
	switch {
	case mean <= -37*deviation:
		return Part{}
	case mean > 9*deviation:
		return Part{Share: 1, Mean: mean, Square: mean*mean + deviation*deviation}
	}
	share := CDF(mean / deviation)
	first := mean*share + deviation*Density(mean/deviation)
	return Part{Share: share, Mean: first, Square: mean*first + deviation*deviation*share}
}

// Variance returns the variance of the part.
func (p Part) Variance() float64 { return p.Square - p.Mean*p.Mean }
