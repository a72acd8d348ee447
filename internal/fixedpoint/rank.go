package fixedpoint

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/minnorm/minnorm/internal/scalar"
)

// RankRecovery returns the statistical dimension of the nuclear norm's descent cone at an m×n matrix of rank
// rho·m, divided by m·n. That is the number of Gaussian measurements for each entry above which the matrix is
// recovered. nu is m/n, and is at most 1.
func RankRecovery(rho, nu float64) float64 {
	const nodes = 100
	if rho == 0 || rho == 1 {
		return rho
	}
	// The singular values u of the Gaussian block orthogonal to the true matrix follow the Marchenko–Pastur
	// law. Substitute u² = 1 + c² + 2c·cos φ, and end the integral where u = τ. The integrand for the mean of
	// (u − τ)₊^power is then smooth.
	c := math.Sqrt(nu * (1 - rho) / (1 - rho*nu))
	moment := func(tau, power float64) float64 {
		end := math.Acos(min(max((tau*tau-1-c*c)/(2*c), -1), 1))
		if !(end > 0) {
			return 0
		}
		return 2 / math.Pi * quad.Fixed(func(phi float64) float64 {
			u := math.Hypot(1-c, 2*math.Sqrt(c)*math.Cos(phi/2))
			return math.Pow(max(u-tau, 0), power) * math.Pow(math.Sin(phi)/u, 2)
		}, 0, end, nodes, quad.Legendre{}, 0)
	}
	tau, _ := scalar.Root(func(tau float64) float64 { return rho*tau - (1-rho)*moment(tau, 1) }, 0, 0, 1+c)
	return min(rho*nu+(1-rho*nu)*(rho*(1+tau*tau)+(1-rho)*moment(tau, 2)), 1)
}
