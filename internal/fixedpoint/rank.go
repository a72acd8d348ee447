package fixedpoint

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/minnorm/minnorm/internal/scalar"
)

// RankRecovery is the statistical dimension of the nuclear norm's descent cone, for each entry of an m×n
// matrix of rank rho·m. nu is m/n, and is at most 1.
func RankRecovery(rho, nu float64) float64 {
	const nodes = 100
	if rho == 0 || rho == 1 {
		return rho
	}
	// A singular value u of the Gaussian block outside the truth follows Marchenko and Pastur's law, in
	// which u² = 1 + c² + 2c·cos φ. Ended where u = τ, the integral for the mean of (u − τ)₊^power is smooth.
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
