package apitest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

func forSteps(count int) func(*minnorm.Descent) bool {
	return func(d *minnorm.Descent) bool { return d.Steps() >= count }
}

func lifted(x *mat.Dense, bias bool) *mat.Dense {
	n, d := x.Dims()
	if !bias {
		return x
	}
	return generate(n, d+1, func(i, j int) float64 { return append(x.RawRowView(i)[:d:d], math.Sqrt(float64(d)))[j] })
}

// searchPeak returns the largest |Σ αᵢ·relu(w·xᵢ)| that a random search of the sphere finds.
func searchPeak(x *mat.Dense, alpha mat.Vector) (highest float64) {
	rng := seeded(1)
	n, d := x.Dims()
	at := func(w []float64) (sum float64) {
		for i := range n {
			sum += alpha.AtVec(i) * max(floats.Dot(w, x.RawRowView(i)), 0)
		}
		return math.Abs(sum) / floats.Norm(w, 2)
	}
	for range 20 {
		w, trial := flat(gaussian(rng, 1, d)), make([]float64, d)
		for radius := 1.0; radius > 1e-5; radius *= 0.95 {
			for j := range trial {
				trial[j] = w[j] + radius*rng.NormFloat64()
			}
			if at(trial) > at(w) {
				copy(w, trial)
			}
		}
		highest = max(highest, at(w))
	}
	return highest
}

// wantLeast checks a network and its dual from their definitions, and returns the objective.
func wantLeast(t *testing.T, name string, x *mat.Dense, y *mat.VecDense, o minnorm.NetworkOptions) float64 {
	t.Helper()
	f, err := minnorm.NewMinNormNetwork(ctx, x, y, &o)
	if err != nil {
		t.Errorf("%s, %+v: %v", name, o, err)
		return math.NaN()
	}
	hidden, output := f.Network().Weights()
	units := product(lifted(x, o.Bias), hidden.T())
	units.Apply(func(_, _ int, v float64) float64 { return max(v, 0) }, units)
	values, dual := vector(flat(product(units, output))...), f.Dual()
	objective, bound, limit := f.Network().Norm(), mat.Dot(y, dual), 1.0
	switch miss := floats.Distance(flat(values), flat(y), 2); {
	case o.Margin:
		values.MulElemVec(values, y)
		wantNear(t, name+": the least margin", mat.Min(values), 1, o.Tol)
		dual.MulElemVec(dual, y)
		limit = 1 / objective / (1 - o.Tol)
		bound = objective
	case o.Penalty > 0:
		objective, bound = miss*miss/2+o.Penalty*objective, o.Penalty*(bound-o.Penalty*mat.Dot(dual, dual)/2)
	default:
		wantNear(t, name+": the residual", miss, 0, o.Tol*y.Norm(2))
	}
	peak := searchPeak(lifted(x, o.Bias), dual)
	if peak > limit*(1+o.Tol/10) || math.Abs(objective-bound) > o.Tol*objective || f.Gap() > o.Tol {
		t.Errorf("%s: the dual peaks at %v over %v, and proves %v of %v", name, peak, limit, bound, objective)
	}
	return objective
}

func TestLeastNetworksMatchTheConeSolver(t *testing.T) {
	for _, c := range families.Networks {
		o := minnorm.NetworkOptions{Tol: 1e-7, Penalty: c.Penalty, Bias: c.Bias, Margin: c.Margin}
		wantNear(t, c.Name, wantLeast(t, c.Name, matrix(c.X...), vector(c.Y...), o), c.Second, 2e-7*c.Second)
	}
	// Savarese, Evron, Soudry and Srebro leave the biases free, as they nearly are on rows of size ε.
	const epsilon = 1e-3
	for _, c := range families.Splines {
		f := must(minnorm.NewMinNormNetwork(ctx, scaled(epsilon, vector(c.X...)), vector(c.Y...),
			&minnorm.NetworkOptions{Bias: true}))
		wantNear(t, "the cost of the spline", epsilon*f.Network().Norm(), c.Second, 1e-5*c.Second)
	}
}

var randomNetworks = flag.Int("networks", 36, "the number of random problems for the least network")

// The columns are Gaussian, or lie on a grid with ties, or are years and ages.
func TestRandomLeastNetworksAreCertified(t *testing.T) {
	for seed := range uint64(*randomNetworks) {
		rng := seeded(seed)
		o := minnorm.NetworkOptions{Tol: 1e-6, Bias: rng.IntN(3) > 0, Margin: seed%4 == 0}
		n, d := 2+rng.IntN(25), 1+rng.IntN(2)
		if !o.Bias {
			d = 1 + rng.IntN(3)
		}
		x := generate(n, d, func(_, j int) float64 {
			z := rng.NormFloat64()
			if j == 0 && !o.Bias && seed%3 == 1 { // a network's odd part is linear, which opposite rows could forbid
				z = 1 + math.Abs(z)
			}
			return []float64{z, math.Round(1.5 * z), math.Round([]float64{2000, 40, 5}[j] + 10*z)}[seed%3]
		})
		// Without a bias the targets must scale with the rows.
		y := vector(flat(generate(n, 1, func(i, _ int) float64 {
			row, size := x.RawRowView(i), 1.0
			if !o.Bias {
				size = floats.Norm(row, 2)
			}
			return size * math.Sin(1+7*floats.Sum(row)/max(size, 1e-9))
		}))...)
		if o.Margin {
			o.Margin = mat.Min(generate(n, 1, func(i, _ int) float64 { return math.Abs(y.AtVec(i)) })) > 0
		}
		for i := 0; i < n && o.Margin; i++ {
			y.SetVec(i, math.Copysign(1, y.AtVec(i)))
		}
		if seed%4 == 1 {
			o.Penalty = math.Pow(10, -3*rng.Float64())
		}
		wantLeast(t, fmt.Sprintf("seed %d, %d×%d", seed, n, d), x, y, o)
	}
}

func TestTheLeastNetworkIsItsAdaptedKernelsInterpolant(t *testing.T) {
	c := families.Networks[4]
	x, y, z := matrix(c.X...), vector(c.Y...), gaussian(seeded(1), 9, 2)
	f := must(minnorm.NewMinNormNetwork(ctx, x, y, &minnorm.NetworkOptions{Bias: true, Tol: 1e-8})).Network()
	g := must(minnorm.NewKernelInterpolant(ctx, f.AdaptedKernel(), x, y, nil))
	wantMatrix(t, "the interpolant", must(g.Predict(ctx, z)), must(f.Predict(z)), 1e-6)
	wantNear(t, "its squared norm", math.Pow(g.Norms()[0], 2), f.Norm(), 1e-7)
}

func TestNetworksRefuseWithTheReason(t *testing.T) {
	x, y := matrix([]float64{1, 2, 3}, []float64{2, 4, 6}), vector(1, -1)
	least := func(o minnorm.NetworkOptions) error { return errorOf(minnorm.NewMinNormNetwork(ctx, x, y, &o)) }
	wantError(t, least(minnorm.NetworkOptions{Bias: true}), minnorm.ErrArgument, "4 columns", "at most three")
	wantError(t, least(minnorm.NetworkOptions{Margin: true, Penalty: 1}), minnorm.ErrArgument, "Margin")
	wantError(t, least(minnorm.NetworkOptions{}), minnorm.ErrNotInterpolable, "multiples")
	wantError(t, least(minnorm.NetworkOptions{Margin: true}), minnorm.ErrNotSeparable)
	wantError(t, errorOf(minnorm.DiagonalLimit(ctx, 1, x, y)), minnorm.ErrNotInterpolable)
	wantError(t, errorOf(minnorm.NewLinearDescent(x, y, &minnorm.DescentOptions{Penalty: 1})), minnorm.ErrArgument)
	wantError(t, errorOf(minnorm.NewDiagonalDescent(x, vector(1, 2), &minnorm.DescentOptions{Loss: minnorm.LogisticLoss})),
		minnorm.ErrArgument, "labels")
	wantError(t, errorOf(minnorm.NewNetworkDescent(x, y, 1<<30, seeded(1), nil)), minnorm.ErrTooLarge)
	wantError(t, new(minnorm.Descent).Run(ctx, forSteps(1)), minnorm.ErrArgument)
}

func TestADescentThatDivergesOrStallsCanBeRead(t *testing.T) {
	rng := seeded(1)
	x, y, never := gaussian(rng, 8, 3), randomLabels(1, 8), func(*minnorm.Descent) bool { return false }
	for _, d := range []*minnorm.Descent{
		must(minnorm.NewLinearDescent(x, y, &minnorm.DescentOptions{Step: 3})),
		must(minnorm.NewDiagonalDescent(x, y, &minnorm.DescentOptions{Step: 1000})),
		must(minnorm.NewNetworkDescent(x, y, 11, rng, &minnorm.DescentOptions{Step: 1000})),
	} {
		wantError(t, d.Run(ctx, never), minnorm.ErrNoConvergence, "diverges")
		if !(d.Residual() < 1e11) || math.IsNaN(d.Margin()) || (d.Weights() == nil) == (d.Network() == nil) {
			t.Errorf("after %d steps, the residual is %v and the margin %v", d.Steps(), d.Residual(), d.Margin())
		}
	}
	// Least squares leaves a residual here, and its gradient vanishes.
	d := must(minnorm.NewLinearDescent(vector(1, 1), vector(1, 3), nil))
	wantError(t, d.Run(ctx, never), minnorm.ErrNoConvergence, "stalled")
	wantNear(t, "the weight", d.Weights().AtVec(0), 2, 1e-15)
	if err := d.Run(ctx, forSteps(50)); err != nil || d.Steps() != 50 {
		t.Errorf("waiting for 50 steps gave %d, and %v", d.Steps(), err)
	}
}

// One step moves the values by the rate times the tangent kernel times the residual, to first order.
func TestANetworksKernelsAreThoseOfItsWeights(t *testing.T) {
	rng := seeded(2)
	x, y, z := gaussian(rng, 120, 3), vector(flat(gaussian(rng, 120, 1))...), gaussian(rng, 7, 3)
	for _, bias := range []bool{false, true} {
		d := must(minnorm.NewNetworkDescent(x, y, 301, rng, &minnorm.DescentOptions{Bias: bias, Step: 1e-6}))
		tangent := d.Network().TangentKernel()
		wantNear(t, "the residual at the start", d.Residual(), 1, 1e-14)
		must(0, d.Run(ctx, forSteps(1)))
		moved, want := must(d.Network().Predict(z)), product(must(minnorm.CrossGram(ctx, tangent, z, x)), y)
		wantMatrix(t, "the step", scaled(1/moved.Norm(2), moved), scaled(1/mat.Norm(want, 2), want), 1e-4)

		for _, k := range []minnorm.Kernel{tangent, d.Network().AdaptedKernel()} {
			pairs := generate(7, 120, func(i, j int) float64 { return k.Eval(z.RawRowView(i), x.RawRowView(j)) })
			wantMatrix(t, "the blocks", must(minnorm.CrossGram(ctx, k, z, x)), pairs, 1e-13)
			for _, ridge := range []float64{1, 1e-11} { // the second fit is on the features
				f, fitted := new(minnorm.KernelInterpolant), must(minnorm.NewKernelInterpolant(ctx, k, x, y, &options{Ridge: ridge}))
				must(0, json.Unmarshal(must(json.Marshal(fitted)), f))
				wantMatrix(t, "the loaded fit", must(f.Predict(ctx, z)), must(fitted.Predict(ctx, z)), 0)
				wantNear(t, "its kernel", f.Kernel().Eval(z.RawRowView(0), x.RawRowView(0)), pairs.At(0, 0), 0)
				const h = 1e-6
				ahead := generate(7, 3, func(i, j int) float64 { return z.At(i, j) + h*float64(j%2) })
				rise := must(f.Predict(ctx, ahead))
				rise.Sub(rise, must(f.Predict(ctx, z)))
				wantMatrix(t, "Gradient", must(f.Gradient(ctx, z, 0)).ColView(1), scaled(1/h, rise), 1e-4)
			}
		}
	}
}

func TestDiagonalLimitsMatchTheConeSolver(t *testing.T) {
	for _, c := range families.Entropy {
		x, y := matrix(c.X...), vector(c.Y...)
		wantMatrix(t, fmt.Sprint("scale ", c.Scale), must(minnorm.DiagonalLimit(ctx, c.Scale, x, y)), vector(c.Weights...), 1e-8)
	}
	// A repeated row and a column of timestamps change neither end.
	x, y := sparseSignal(1, 12, 30, 0.1)
	for i := range 12 {
		x.Set(i, 7, 1.7e9+1e7*x.At(i, 7))
	}
	x.SetRow(11, x.RawRowView(0))
	y.SetVec(11, y.AtVec(0))
	wantMatrix(t, "a large scale", must(minnorm.DiagonalLimit(ctx, 1e100, x, y)),
		must(minnorm.NewMinL2Interpolant(ctx, x, y, nil)).Weights(), 1e-8)
	wantMatrix(t, "a small scale", must(minnorm.DiagonalLimit(ctx, 1e-100, x, y)),
		must(minnorm.NewMinL1Interpolant(ctx, x, y, nil)).Weights(), 1e-2)
}

func TestSavedNetworksAreAsTheyWere(t *testing.T) {
	x, y := vector(-1, 0, 1), vector(1, 0, 1)
	fit := func() *minnorm.MinNormNetwork {
		return must(minnorm.NewMinNormNetwork(ctx, x, y, &minnorm.NetworkOptions{Bias: true}))
	}
	least, f, g := new(minnorm.MinNormNetwork), new(minnorm.Network), new(minnorm.KernelInterpolant)
	for name, c := range map[string]struct {
		loaded saveable
		fresh  func() saveable
	}{
		"MinNormNetwork.v1.bin": {least, func() saveable { return fit() }},
		"Network.v1.bin":        {f, func() saveable { return fit().Network() }},
		"KernelInterpolant.network.v4.bin": {g, func() saveable {
			return must(minnorm.NewKernelInterpolant(ctx, fit().Network().TangentKernel(), x, y, nil))
		}},
	} {
		data := pinnedFile(t, name, func() []byte { return must(c.fresh().MarshalBinary()) })
		must(0, c.loaded.UnmarshalBinary(data))
		wantNothingLost(t, name, c.loaded, data)
	}
	wantMatrix(t, "the network", must(f.Predict(x)), y, 1e-9)
	wantMatrix(t, "the least network", must(least.Network().Predict(x)), y, 1e-9)
	wantMatrix(t, "the tangent fit", must(g.Predict(ctx, x)), y, 1e-9)
	wantNear(t, "the norm", f.Norm(), mat.Dot(least.Dual(), y), 1e-5)
}

func init() {
	longCalls["network"] = func(ctx context.Context) (mat.Matrix, error) {
		d := must(minnorm.NewNetworkDescent(gaussian(seeded(1), 300, 9), randomLabels(1, 300), 400, rand.NewPCG(1, 1),
			&minnorm.DescentOptions{Loss: minnorm.LogisticLoss}))
		if err := d.Run(ctx, forSteps(3)); err != nil {
			return nil, err
		}
		return minnorm.Gram(ctx, d.Network().TangentKernel(), gaussian(seeded(2), 40, 9))
	}
}

func BenchmarkNetworkStep(b *testing.B) {
	d := must(minnorm.NewNetworkDescent(gaussian(seeded(1), 2000, 50), randomLabels(1, 2000), 2000, seeded(2), nil))
	for b.Loop() {
		must(0, d.Run(ctx, forSteps(d.Steps()+1)))
	}
}

func BenchmarkLeastNetwork(b *testing.B) {
	for d := 1; d <= 2; d++ {
		b.Run(fmt.Sprint("100×", d), func(b *testing.B) {
			x, y := gaussian(seeded(1), 100, d), vector(flat(gaussian(seeded(2), 100, 1))...)
			for b.Loop() {
				must(minnorm.NewMinNormNetwork(ctx, x, y, &minnorm.NetworkOptions{Bias: true}))
			}
		})
	}
}
