package main

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func (b *bench) splines() {
	printTimeHeader()
	r, z := cube(5000, 2), cube(20_000, 2).x
	fit := func() *minnorm.KernelInterpolant {
		return must(minnorm.NewKernelInterpolant(ctx, minnorm.SplineKernel{}, r.x, r.y, nil))
	}
	us := ours(func() func() float64 {
		f := fit()
		return func() float64 { return mat.Norm(must(f.Predict(ctx, r.x)), 2) }
	})
	b.compare("Thin plate, fit to 5,000", us, b.peer.contender("RBFInterpolator", []mat.Matrix{r.x, r.y}))
	plate := fit()
	us = ours(func() func() float64 {
		values := must(plate.Predict(ctx, z))
		return func() float64 { return mat.Norm(values, 2) }
	})
	b.compare("Its values at 20,000", us, b.peer.contender("RBFInterpolator's call", []mat.Matrix{r.x, r.y, z}))
}

func (b *bench) process() {
	const nu, gamma, ridge = 2.5, 1, 0.01
	printTimeHeader()
	r, z := cube(4000, 8), cube(4001, 8).x.(*mat.Dense).Slice(0, 4000, 0, 8)
	us := ours(func() func() float64 {
		k := minnorm.MaternKernel{Nu: nu, Gamma: gamma}
		g := must(minnorm.NewGramFactor(ctx, k, r.x, &minnorm.InterpolantOptions{Ridge: ridge}))
		means := must(must(g.Interpolate(ctx, r.y)).Predict(ctx, z))
		logs, variances := must(g.LogLikelihood(ctx, r.y)), must(g.Variance(ctx, z))
		return func() float64 { return logs[0] * mat.Norm(means, 2) * mat.Sum(variances) }
	})
	them := b.peer.contender("GaussianProcessRegressor", []mat.Matrix{r.x, r.y, z}, nu, gamma, ridge)
	b.compare("Matérn process, 4000×8", us, them)
}

// selection's answers are a leave-one-out error and a five-fold one, and so differ a little.
func (b *bench) selection() {
	printTimeHeader()
	r := cube(2000, 8)
	var (
		kernels        []minnorm.Kernel
		gammas, ridges []float64
	)
	for i := range 6 {
		gammas, ridges = append(gammas, math.Ldexp(0.125, i)), append(ridges, math.Pow10(i-4))
		kernels = append(kernels, minnorm.GaussianKernel{Gamma: gammas[i]})
	}
	us := ours(func() func() float64 {
		s := must(minnorm.SelectKernel(ctx, kernels, r.x, r.y, ridges, nil))
		return func() float64 { return mat.Min(s.Errors) }
	})
	grid := []mat.Matrix{r.x, r.y, mat.NewVecDense(6, gammas), mat.NewVecDense(6, ridges)}
	b.compare("6 kernels × 6 ridges, 2000×8", us, b.peer.contender("GridSearchCV", grid))
}
