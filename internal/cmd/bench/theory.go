package main

import (
	"fmt"

	"github.com/minnorm/minnorm"
)

func (b *bench) limits() {
	printTimeHeader()
	for _, psi := range []float64{0.5, 3, 100} {
		us := ours(func() func() float64 {
			limit := must(minnorm.MinL1Limit(minnorm.ClassificationModel{Rho: 1}, psi))
			return func() float64 { return limit.Kappa }
		})
		b.compare(fmt.Sprintf("Isotropic L1 limit, ψ = %v", psi), us, b.peer.contender("Model.limit", nil, psi))
	}
}
