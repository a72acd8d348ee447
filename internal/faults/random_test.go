package faults

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

var (
	tables       = flag.Int("tables", 100, "the number of random tables for each estimator")
	showRefusals = flag.Bool("refusals", false, "log each ordinary table that is refused")
	firstSeed    = flag.Int("first", 0, "the seed of the first")
)

// A problem is a small table with its targets and labels.
type problem struct {
	rng       *rand.Rand
	x         *mat.Dense
	y, labels *mat.VecDense
	ordinary  bool // as people have them, and so not to be refused
}

// ordinaryColumns are a ratio, a count, an age, a year, a price, a timestamp and a dummy.
var ordinaryColumns = []func(z float64) float64{
	func(z float64) float64 { return math.Round(500+100*z) / 1000 },
	func(z float64) float64 { return math.Round(4 + z) },
	func(z float64) float64 { return math.Round(40 + 15*z) },
	func(z float64) float64 { return math.Round(2005 + 8*z) },
	func(z float64) float64 { return math.Round(3e5 * math.Exp(z/2)) },
	func(z float64) float64 { return math.Round(1.7e9 + 1e7*z) },
	func(z float64) float64 { return max(sign(z), 0) },
}

func between(rng *rand.Rand, lowPower, highPower float64) float64 {
	return math.Pow(10, lowPower+(highPower-lowPower)*rng.Float64())
}

// newProblem makes every fourth table ordinary. The others have columns in units from
// 1e-8 to 1e8, with offsets up to 1e9, and perhaps a row that nearly repeats another.
// Any may have a column of ones, and a repeated row or column.
func newProblem(seed int) problem {
	rng := rand.New(rand.NewPCG(uint64(seed), 11))
	n, d := 3+rng.IntN(11), 1+rng.IntN([]int{2, 5, 16}[rng.IntN(3)])
	z := table(n, d, func(int, int) float64 { return rng.NormFloat64() })
	p := problem{rng: rng, x: mat.NewDense(n, d, nil), ordinary: seed%4 == 0}
	if rng.IntN(3) == 0 {
		z.SetRow(n-1, z.RawRowView(0))
	}
	if rng.IntN(3) == 0 && !p.ordinary {
		apart := between(rng, -10, -3)
		for j := range d {
			z.Set(1, j, z.At(0, j)+apart*rng.NormFloat64())
		}
	}
	for j := range d {
		unit, offset := between(rng, -8, 8), float64(rng.IntN(3)/2)*between(rng, 0, 9)
		entry := func(z float64) float64 { return offset + unit*z }
		if p.ordinary {
			entry = ordinaryColumns[rng.IntN(len(ordinaryColumns))]
		}
		for i := range n {
			p.x.Set(i, j, entry(z.At(i, j)))
		}
	}
	if d > 1 && rng.IntN(2) == 0 {
		p.x.SetCol(d-1, slices.Repeat([]float64{1}, n))
	}
	if d > 2 && rng.IntN(4) == 0 {
		p.x.SetCol(1, mat.Col(nil, 0, p.x))
	}
	noise := float64(rng.IntN(2))
	p.y = perRow(z, func(_ int, row []float64) float64 { return row[0] + row[d/2]/2 + noise*rng.NormFloat64() })
	p.labels = perRow(z, func(i int, _ []float64) float64 { return sign(p.y.AtVec(i)) })
	if math.Abs(mat.Sum(p.labels)) == float64(n) {
		p.labels.SetVec(2, -p.labels.AtVec(2))
	}
	return p
}

// A judge fits a problem. It returns nil if the result is what it claims to be, the
// fit's own error if that is an honest refusal, and otherwise what is wrong.
type judge func(t *testing.T, p problem) error

// Each result is right to the accuracy that it claims, or an error that says that
// float64 cannot tell. With -v -tables 20000, it prints the shares of the manual.
func TestRandomRawTables(t *testing.T) {
	for _, c := range []struct {
		name  string
		judge judge
		// The share of ordinary tables that may be refused. The cube of a year is at the
		// edge of what float64 resolves, and the exponential of a raw column far past it.
		// So, now and then, is a high power of a timestamp's weight: at q = 10, a Penalty's
		// objective can be 1e-50, where rounding the weights alone costs 1e-32.
		mayRefuse float64
	}{
		{name: "MinL2Interpolant", judge: judgeMinL2Interpolant},
		{name: "MinL1Interpolant", judge: judgeMinL1Interpolant},
		{name: "KernelInterpolant, polynomial", judge: judgePolynomialInterpolant, mayRefuse: 1e-3},
		{name: "KernelInterpolant, others", judge: judgeKernelInterpolant, mayRefuse: 1},
		{name: "MinL2Interpolant, Intercept", judge: judgeIntercept},
		{name: "KernelInterpolant, polynomial, trend", judge: judgePolynomialTrend, mayRefuse: 1e-3},
		{name: "KernelInterpolant, splines and others, trend", judge: judgeSpline, mayRefuse: 1},
		{name: "Ridge, polynomial", judge: judged(true, checkRidgeFit), mayRefuse: 1},
		{name: "Ridge, others", judge: judged(false, checkRidgeFit), mayRefuse: 1},
		{name: "Variance, polynomial", judge: judged(true, checkVariance), mayRefuse: 1},
		{name: "Variance, others", judge: judged(false, checkVariance), mayRefuse: 1},
		{name: "NoiseGain, polynomial", judge: judged(true, checkNoiseGain), mayRefuse: 1},
		{name: "NoiseGain, others", judge: judged(false, checkNoiseGain), mayRefuse: 1},
		{name: "LeaveOneOut, polynomial", judge: judged(true, checkLeaveOneOut), mayRefuse: 1},
		{name: "LeaveOneOut, others", judge: judged(false, checkLeaveOneOut), mayRefuse: 1},
		{name: "MinL1Classifier", judge: judgeLinearClassifier(1)},
		{name: "MinL2Classifier", judge: judgeLinearClassifier(2)},
		{name: "KernelClassifier", judge: judgeKernelClassifier, mayRefuse: 1},
		{name: "MinLqInterpolant", judge: judgeMinLqInterpolant, mayRefuse: 5e-3},
		{name: "MinLqInterpolant, Penalty", judge: judgePenalty, mayRefuse: 1e-2},
		{name: "MinLqClassifier", judge: judgeMinLqClassifier, mayRefuse: 5e-3},
		{name: "MinLqClassifier, Cost", judge: judgeCost},
		{name: "KernelClassifier, Cost", judge: judgeKernelCost, mayRefuse: 1},
		{name: "Boost", judge: judgeBoost},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var right, refusals, ordinaryRefusals, wrong int
			for seed := *firstSeed; seed < *firstSeed+*tables; seed++ {
				p := newProblem(seed)
				switch err := c.judge(t, p); {
				case err == nil:
					right++
				case !errors.Is(err, minnorm.ErrNoConvergence) && !errors.Is(err, minnorm.ErrNotFinite):
					wrong++
					t.Errorf("seed %d: %v", seed, err)
				case p.ordinary:
					if *showRefusals {
						t.Logf("seed %d is refused: %v", seed, err)
					}
					refusals++
					ordinaryRefusals++
					if float64(ordinaryRefusals) > c.mayRefuse*float64(*tables)/4 {
						t.Errorf("seed %d is ordinary: %v", seed, err)
					}
				default:
					refusals++
				}
			}
			t.Logf("%d right, %d refused (%d of them ordinary), %d wrong", right, refusals, ordinaryRefusals, wrong)
		})
	}
}

// within is nil if got is at most the limit.
func within(what string, got, limit float64) error {
	if got <= limit {
		return nil
	}
	return fmt.Errorf("%s is %.3g, above %.3g", what, got, limit)
}

// apart returns ‖got − want‖₂/‖y‖₂.
func (p problem) apart(got, want mat.Matrix) float64 {
	var diff mat.Dense
	diff.Sub(got, want)
	return mat.Norm(&diff, 2) / mat.Norm(p.y, 2)
}
