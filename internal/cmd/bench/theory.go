package main

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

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

func (b *bench) isometry() {
	x := gaussian(7564, 60)
	us := ours(func() func() float64 {
		r := must(minnorm.NewRestrictedLowerIsometry(ctx, minnorm.ExpKernel{}, x, 2))
		return func() float64 { return r.Min }
	})
	printTimeHeader()
	b.compare("λ_min at d = 60, ι = 2, n = 7,564", us, b.peer.contender("NumPy eigvalsh", []mat.Matrix{x}))
}
