package ridge

import (
	"context"

	"github.com/minnorm/minnorm/internal/krylov"
)

// costs is the seconds that the two stored routes take after the fill that both share.
// They were measured on two cores with AVX-512, and only their ratios are used. The
// benchmark program's suite "auto" checks the choice that follows from them.
type costs struct{ cholesky, setUp, pass float64 }

func newCosts(ctx context.Context, p *problem, plan krylov.Plan) costs {
	n := float64(plan.Rows)
	c := costs{
		cholesky: 3.6e-12 * n * n * n,
		setUp:    plan.SetUpFlops() / 55e9,
		pass:     (n*n/2 + plan.Entries()) * (3.6e-10 + 3.3e-11*float64(plan.Targets)),
	}
	if (mixed{}).suits(ctx, p) {
		c.cholesky = 1.9e-12*n*n*n + 5e-9*n*n
	}
	return c
}

// choleskyInPasses is how many passes are worth making once the set-up is paid for.
func (c costs) choleskyInPasses() float64 { return c.cholesky / c.pass }

// breakEven is the number of passes at which the two routes take the same time.
func (c costs) breakEven() float64 { return (c.cholesky - c.setUp) / c.pass }

// fewestPasses is what the easiest kernels take to autoTol, so below it no rehearsal pays.
func fewestPasses(d int) float64 { return min(2+2*float64(d), 25) }
