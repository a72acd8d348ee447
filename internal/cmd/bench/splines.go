package main

import (
	"math"
	"math/rand/v2"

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

// smoothing times a fit with its values at the rows.
func (b *bench) smoothing() {
	const n, ridge = 200_000, 1.2e10
	printTimeHeader()
	rng, x, y, now := rand.New(rand.NewPCG(1, 1)), mat.NewVecDense(n, nil), mat.NewVecDense(n, nil), 1.7e9
	for i := range n {
		now += float64(30 + rng.IntN(60))
		x.SetVec(i, now)
		y.SetVec(i, math.Sin(2*math.Pi*now/86400)+0.1*rng.NormFloat64())
	}
	us := ours(func() func() float64 {
		k, o := minnorm.SplineKernel{Power: 3}, &minnorm.InterpolantOptions{Ridge: ridge}
		values := must(must(minnorm.NewKernelInterpolant(ctx, k, x, y, o)).Predict(ctx, x))
		return func() float64 { return mat.Norm(values, 2) }
	})
	them := b.peer.contender("make_smoothing_spline", []mat.Matrix{x, y}, ridge/12)
	b.compare("Smoothing spline on 200,000 timestamps", us, them)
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
