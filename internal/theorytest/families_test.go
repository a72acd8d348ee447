package theorytest

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

var descents = flag.Int("descents", 1, "the runs of gradient descent for each setting")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func normal(rng *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, m)
	return m
}

func orthonormal(rng *rand.Rand, rows, cols int) mat.Matrix {
	var qr mat.QR
	var q mat.Dense
	qr.Factorize(normal(rng, rows, cols))
	qr.QTo(&q)
	return q.Slice(0, rows, 0, cols)
}

// apart returns the distance of a from b, over the length of b.
func apart(a, b mat.Matrix) float64 {
	var difference mat.Dense
	difference.Sub(a, b)
	return mat.Norm(&difference, 2) / mat.Norm(b, 2)
}

func wantBetween(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if t.Logf("%s: %.5g", what, got); !(low <= got && got <= high) {
		t.Errorf("%s is %.5g, and not from %g to %g", what, got, low, high)
	}
}

func TestSensingRecoversAboveTheRankThreshold(t *testing.T) {
	t.Parallel()
	const trials = 6
	for _, c := range []struct{ rows, cols, rank int }{{20, 20, 2}, {15, 30, 3}} {
		threshold := minnorm.RankThreshold(float64(c.rank)/float64(c.rows), float64(c.cols)/float64(c.rows))
		for want, factor := range []float64{0.85, 1.15} {
			n := int(math.Round(factor * threshold * float64(c.rows*c.cols)))
			trial := func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
				var truth mat.Dense
				var y mat.VecDense
				truth.Mul(orthonormal(rng, c.rows, c.rank), orthonormal(rng, c.cols, c.rank).T())
				x := normal(rng, n, c.rows*c.cols)
				y.MulVec(x, mat.NewVecDense(c.rows*c.cols, truth.RawMatrix().Data))
				f, err := minnorm.NewMinNuclearInterpolant(ctx, c.rows, c.cols, x, &y, &minnorm.NuclearOptions{Tol: 1e-5})
				if err != nil || apart(f, &truth) > 1e-3 {
					return map[string]float64{"recovered": 0}, err
				}
				return map[string]float64{"recovered": 1}, nil
			}
			sim := must(minnorm.Simulate(t.Context(), trials, 1, trial))
			wantBetween(t, fmt.Sprintf("the share of %+v that %d measurements recover", c, n),
				sim.Estimate("recovered").Mean, float64(want), float64(want))
		}
	}
}

// eachDescent runs a check on so many seeds, beside the other tests.
func eachDescent(t *testing.T, check func(t *testing.T, rng *rand.Rand)) {
	t.Parallel()
	for seed := range uint64(*descents) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { check(t, rand.New(rand.NewPCG(seed, 7))) })
	}
}

func descend(t *testing.T, d *minnorm.Descent, done func(*minnorm.Descent) bool) *minnorm.Descent {
	t.Helper()
	if err := d.Run(t.Context(), done); err != nil {
		t.Fatal(err)
	}
	return d
}

func untilResidual(tol float64) func(*minnorm.Descent) bool {
	return func(d *minnorm.Descent) bool { return d.Residual() <= tol }
}

func untilStep(count int) func(*minnorm.Descent) bool {
	return func(d *minnorm.Descent) bool { return d.Steps() >= count }
}

func TestALargeScaleReachesTheTangentInterpolant(t *testing.T) {
	eachDescent(t, func(t *testing.T, rng *rand.Rand) {
		// Targets of pure noise need larger weights, and end two or three times as far from both limits.
		x, y, z := normal(rng, 20, 5), mat.NewVecDense(20, nil), normal(rng, 200, 5)
		for i := range 20 {
			y.SetVec(i, math.Sin(x.At(i, 0))+math.Abs(x.At(i, 1)))
		}
		interpolate := func(k minnorm.Kernel, y mat.Matrix) *mat.Dense {
			return must(must(minnorm.NewKernelInterpolant(t.Context(), k, x, y, nil)).Predict(t.Context(), z))
		}
		// The NTK scales each row to unit length, and the network does not.
		var perLength mat.Dense
		perLength.Apply(func(i, _ int, v float64) float64 { return v / floats.Norm(x.RawRowView(i), 2) }, y)
		limit := interpolate(minnorm.NTK{}, &perLength)
		limit.Apply(func(i, _ int, v float64) float64 { return v * floats.Norm(z.RawRowView(i), 2) }, limit)
		for _, scale := range []float64{100, 1} {
			d := must(minnorm.NewNetworkDescent(x, y, 2000, rng, &minnorm.DescentOptions{Scale: scale}))
			tangent := interpolate(d.Network().TangentKernel(), y)
			values := must(descend(t, d, untilResidual(1e-3)).Network().Predict(z))
			if scale == 1 {
				wantBetween(t, "at Scale 1, the distance from the tangent interpolant", apart(values, tangent), 0.1, 1)
				continue
			}
			wantBetween(t, "the distance from the tangent interpolant", apart(values, tangent), 0, 0.01)
			wantBetween(t, "the distance from the NTK's", apart(values, limit), 0, 0.12)
		}
	})
}

// On orthonormal rows the least norm is ‖y₊‖ + ‖y₋‖.
func TestASmallScaleReachesTheLeastNormOnOrthonormalRows(t *testing.T) {
	eachDescent(t, func(t *testing.T, rng *rand.Rand) {
		y := make([]float64, 6)
		for i := range y {
			y[i] = math.Copysign(1+rng.Float64(), float64(i)-2.5)
		}
		d := must(minnorm.NewNetworkDescent(orthonormal(rng, 6, 6), mat.NewVecDense(6, y), 200, rng,
			&minnorm.DescentOptions{Scale: 1e-8}))
		least := floats.Norm(y[:3], 2) + floats.Norm(y[3:], 2)
		wantBetween(t, "the norm over the least", descend(t, d, untilResidual(1e-6)).Network().Norm()/least, 0.9999, 1.01)
	})
}

// referenceNetwork returns a problem whose optimum a cone solver confirmed.
func referenceNetwork(name string) (x *mat.Dense, y *mat.VecDense, optimum float64) {
	var r struct {
		Networks []struct {
			Name   string
			X      [][]float64
			Y      []float64
			Second float64
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile("../../testdata/reference/families.json")), &r))
	c := r.Networks[0]
	for _, other := range r.Networks {
		if other.Name == name {
			c = other
		}
	}
	return mat.NewDense(len(c.Y), len(c.X[0]), slices.Concat(c.X...)), mat.NewVecDense(len(c.Y), c.Y), c.Second
}

func TestAModerateScaleNearsTheSplineAndATinyOneNeverFits(t *testing.T) {
	eachDescent(t, func(t *testing.T, rng *rand.Rand) {
		x, y, least := referenceNetwork("zigzag")
		d := must(minnorm.NewNetworkDescent(x, y, 100, rng, &minnorm.DescentOptions{Bias: true}))
		f := descend(t, d, untilResidual(1e-6)).Network()
		wantBetween(t, "the norm over the least", f.Norm()/least, 1, 1.25)
		grid := mat.NewVecDense(101, floats.Span(make([]float64, 101), mat.Min(x), mat.Max(x)))
		spline := must(minnorm.NewKernelInterpolant(t.Context(), minnorm.SplineKernel{Power: 1}, x, y, nil))
		between := must(spline.Predict(t.Context(), grid))
		between.Sub(between, must(f.Predict(grid)))
		wantBetween(t, "the distance from the linear spline", mat.Norm(between, math.Inf(1)), 0, 0.01)

		d = must(minnorm.NewNetworkDescent(x, y, 100, rng, &minnorm.DescentOptions{Bias: true, Scale: 1e-3}))
		wantBetween(t, "the residual from a tiny scale", descend(t, d, untilStep(100_000)).Residual(), 0.1, 1)
	})
}

func TestWeightDecayNearsTheLeastObjective(t *testing.T) {
	skipUnlessLong(t)
	const penalty = 0.01
	eachDescent(t, func(t *testing.T, rng *rand.Rand) {
		for _, name := range []string{"zigzag, penalty 0.01", "valley, penalty 0.01"} {
			x, y, least := referenceNetwork(name)
			d := must(minnorm.NewNetworkDescent(x, y, 100, rng, &minnorm.DescentOptions{Bias: true, Penalty: penalty}))
			f := descend(t, d, untilStep(300_000)).Network()
			objective := math.Pow(d.Residual()*y.Norm(2), 2)/2 + penalty*f.Norm()
			wantBetween(t, name+": the objective over the least", objective/least, 1-1e-9, 1.02)
			ridge := must(minnorm.NewKernelInterpolant(t.Context(), f.AdaptedKernel(), x, y,
				&minnorm.InterpolantOptions{Ridge: penalty}))
			wantBetween(t, name+": the distance from the adapted kernel's fit",
				apart(must(f.Predict(x)), must(ridge.Predict(t.Context(), x))), 0, 0.005)
		}
	})
}

func TestClassificationNearsTheBestMargin(t *testing.T) {
	eachDescent(t, func(t *testing.T, rng *rand.Rand) {
		x, y, least := referenceNetwork("quadrants")
		wide, labels := normal(rng, 40, 100), mat.NewVecDense(40, nil)
		for i := range 40 {
			labels.SetVec(i, math.Copysign(1, floats.Sum(wide.RawRowView(i)[:5])))
		}
		best := must(minnorm.NewMinL2Classifier(t.Context(), wide, labels, nil)).Margin()
		for _, loss := range []minnorm.Loss{minnorm.LogisticLoss, minnorm.ExponentialLoss} {
			d := must(minnorm.NewNetworkDescent(x, y, 100, rng, &minnorm.DescentOptions{Bias: true, Loss: loss}))
			wantBetween(t, "a network's margin over the best", descend(t, d, untilStep(10_000)).Margin()*least, 0.95, 1)
			d = must(minnorm.NewLinearDescent(wide, labels, &minnorm.DescentOptions{Loss: loss}))
			wantBetween(t, "a linear margin over the best", descend(t, d, untilStep(10_000)).Margin()/best, 0.99, 1)
		}
		b := must(minnorm.NewBoost(wide, labels, &minnorm.BoostOptions{Q: 2}))
		must(0, b.Run(t.Context(), minnorm.UntilRound(200)))
		d := must(minnorm.NewLinearDescent(wide, labels, &minnorm.DescentOptions{Loss: minnorm.ExponentialLoss}))
		wantBetween(t, "the distance from boosting", apart(descend(t, d, untilStep(200)).Weights(), b.Weights()), 0, 1e-12)
	})
}

func TestLinearAndDiagonalDescentsReachTheirLimits(t *testing.T) {
	eachDescent(t, func(t *testing.T, rng *rand.Rand) {
		x, y := normal(rng, 40, 100), mat.NewVecDense(40, nil)
		for i := range 40 {
			y.SetVec(i, floats.Sum(x.RawRowView(i)[:5]))
		}
		var svd mat.SVD
		svd.Factorize(x, mat.SVDNone)
		d := descend(t, must(minnorm.NewLinearDescent(x, y, nil)), untilStep(300))
		wantBetween(t, "the distance from the L2 interpolant",
			apart(d.Weights(), must(minnorm.NewMinL2Interpolant(t.Context(), x, y, nil)).Weights()),
			0, math.Pow(1-math.Pow(svd.Cond(), -2), 300)+1e-14)
		for _, scale := range []float64{1, 0.1, 0.01} {
			d := descend(t, must(minnorm.NewDiagonalDescent(x, y, &minnorm.DescentOptions{Scale: scale})), untilResidual(1e-9))
			wantBetween(t, fmt.Sprint("at Scale ", scale, ", the distance from the flow's limit"),
				apart(d.Weights(), must(minnorm.DiagonalLimit(t.Context(), scale, x, y))), 0, 0.02)
		}
	})
}
