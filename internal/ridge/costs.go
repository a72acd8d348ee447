package ridge

import (
	"context"
	"math"

	"github.com/minnorm/minnorm/internal/krylov"
)

// costs models the time of the two stored routes after the fill that both share.
type costs struct {
	cholesky, setUp, pass float64
	passes                float64
}

func newCosts(ctx context.Context, p *problem, plan krylov.Plan) costs {
	n, t := float64(plan.Rows), float64(plan.Targets+2)
	c := costs{cholesky: n * n * n / 3 / 170e9, setUp: plan.SetUpFlops() / 100e9, passes: 40}
	if (mixed{}).suits(ctx, p) {
		c.cholesky /= 1.8
	}
	c.pass = (n*n/2 + plan.Entries()) * math.Max(2e-10, 3e-11*t)
	return c
}

func (c costs) choleskyInPasses() float64 { return c.cholesky / c.pass }

func (c costs) favourIteration() bool { return c.setUp+c.passes*c.pass < c.cholesky }
