package main

import (
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// completion compares objectives. softImpute needs Rscript on the path, and runs to its tightest threshold that
// is of any use.
func (b *bench) completion() {
	const side, rank, count, penalty = 5000, 10, 1_000_000, 20
	rng, factors := rand.New(rand.NewPCG(1, 1)), gaussian(2*side, rank)
	entries, table := make([]minnorm.Entry, count), mat.NewDense(count, 3, nil)
	for at, cell := range rng.Perm(side * side)[:count] {
		i, j := cell/side, cell%side
		value := floats.Dot(factors.RawRowView(i), factors.RawRowView(side+j)) + 0.5*rng.NormFloat64()
		entries[at] = minnorm.Entry{Row: i, Col: j, Value: value}
		table.SetRow(at, []float64{float64(i), float64(j), value})
	}
	us := ours(func() func() float64 {
		f := must(minnorm.CompleteMatrix(ctx, side, side, entries, &minnorm.NuclearOptions{Penalty: penalty}))
		return func() float64 {
			miss := f.Residual() * mat.Norm(table.ColView(2), 2)
			return miss*miss/2 + penalty*f.Norm()
		}
	})
	printTimeHeader()
	b.compare("A million entries of 5000×5000, rank 10", us,
		b.peer.contender("min_nuclear", []mat.Matrix{table}, side, penalty),
		b.peer.contender("softImpute", []mat.Matrix{table}, side, penalty))
}

func (b *bench) network() {
	const n, d, width, steps = 2000, 50, 2000, 20
	x, y := gaussian(n, d), gaussian(n, 1).ColView(0)
	start := func() *minnorm.Descent { return must(minnorm.NewNetworkDescent(x, y, width, rand.NewPCG(1, 1), nil)) }
	hidden, output := start().Network().Weights()
	us := ours(func() func() float64 {
		descent := start()
		check(descent.Run(ctx, func(d *minnorm.Descent) bool { return d.Steps() == steps }))
		return descent.Network().Norm
	})
	printTimeHeader()
	b.compare(fmt.Sprintf("%d steps at width 2,000, on 2000×50", steps), us,
		b.peer.contender("NumPy's steps", []mat.Matrix{x, y, hidden, output}, steps))
}
