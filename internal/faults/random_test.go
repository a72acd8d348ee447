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
	longTables   = flag.Int("longtables", 4, "the number of random tables of hundreds of rows for each estimator")
	firstSeed    = flag.Int("first", 0, "the seed of the first")
)

// A problem is a small table with its targets and labels.
type problem struct {
	rng       *rand.Rand
	x         *mat.Dense
	y, labels *mat.VecDense
	ordinary  bool // as people have them, and so not to be refused

	rowWeights, columnWeights mat.Vector // nil, unless a judge is weighted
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

// An estimator is a judge with its name.
type estimator struct {
	name  string
	judge judge
	// mayRefuse is the share of ordinary tables that may be refused although their answer fits in
	// float64, beside the one in a thousand that every estimator is allowed.
	mayRefuse float64
}

// The kernels are drawn without regard to the columns. So the polynomials include the cube of a
// timestamp, and the others an ExpKernel whose values span forty orders of magnitude. Each
// allowance is a little above the share that a long run refuses.
var estimators = []estimator{
	{name: "MinL2Interpolant", judge: judgeMinL2Interpolant},
	{name: "MinL1Interpolant", judge: judgeMinL1Interpolant},
	{name: "KernelInterpolant, polynomial", judge: judgePolynomialInterpolant},
	{name: "KernelInterpolant, others", judge: judgeKernelInterpolant},
	{name: "MinL2Interpolant, Intercept", judge: judgeIntercept},
	{name: "KernelInterpolant, polynomial, trend", judge: judgePolynomialTrend},
	{name: "KernelInterpolant, splines and others, trend", judge: judgeSpline},
	{name: "Ridge, polynomial", judge: judged(true, checkRidgeFit)},
	{name: "Ridge, others", judge: judged(false, checkRidgeFit)},
	{name: "Variance, polynomial", judge: judged(true, checkVariance), mayRefuse: 2e-2},
	{name: "Variance, others", judge: judged(false, checkVariance), mayRefuse: 1e-2},
	{name: "NoiseGain, polynomial", judge: judged(true, checkNoiseGain), mayRefuse: 1e-2},
	{name: "NoiseGain, others", judge: judged(false, checkNoiseGain), mayRefuse: 1e-2},
	{name: "LeaveOneOut, polynomial", judge: judged(true, checkLeaveOneOut), mayRefuse: 1e-2},
	{name: "LeaveOneOut, others", judge: judged(false, checkLeaveOneOut), mayRefuse: 1e-2},
	{name: "MinL1Classifier", judge: judgeLinearClassifier(1)},
	{name: "MinL2Classifier", judge: judgeLinearClassifier(2)},
	{name: "KernelClassifier", judge: judgeKernelClassifier},
	{name: "MinLqInterpolant", judge: judgeMinLqInterpolant},
	{name: "MinLqInterpolant, Penalty", judge: judgePenalty, mayRefuse: 5e-3},
	{name: "MinLqClassifier", judge: judgeMinLqClassifier},
	{name: "MinLqClassifier, Cost", judge: judgeCost},
	{name: "KernelClassifier, Cost", judge: judgeKernelCost},
	{name: "Boost", judge: judgeBoost},
	{name: "Penalty, weighted", judge: weighted(judgePenalty), mayRefuse: 5e-3},
	{name: "Cost, weighted", judge: weighted(judgeCost)},
	{name: "Kernel's Cost, weighted", judge: weighted(judgeKernelCost), mayRefuse: 4e-3},
}

// Each result is right to the accuracy that it claims, or an error that says that
// float64 cannot tell. With -v -tables 20000, it prints the shares of the manual.
func TestRandomRawTables(t *testing.T) {
	for _, e := range estimators {
		t.Run(e.name, func(t *testing.T) { e.try(t, newProblem, *tables) })
	}
}

// These tables are too rare for a short run to meet. The first were once refused, and the others wrong.
func TestRareRawTables(t *testing.T) {
	for _, c := range []struct {
		judge     judge
		seeds     []int
		mayRefuse bool
	}{
		{judge: judged(false, checkRidgeFit), seeds: []int{720, 2944, 6440}},
		{judge: judged(true, checkVariance), seeds: []int{1078}},
		{judge: judgeKernelCost, seeds: []int{10632, 11760, 14988}},
		{judge: weighted(judgePenalty), seeds: []int{1548}},
		{judge: weighted(judgePenalty), seeds: []int{30, 225, 455, 538, 989}, mayRefuse: true},
		{judge: judgeMinLqClassifier, seeds: []int{1860, 1920}},
		{judge: judged(true, checkVariance), seeds: []int{16225, 16378, 16735}, mayRefuse: true},
		{judge: judged(false, checkVariance), seeds: []int{16423}, mayRefuse: true},
		{judge: judged(true, checkNoiseGain), seeds: []int{13793, 15550}, mayRefuse: true},
		{judge: judged(true, checkLeaveOneOut), seeds: []int{6662, 10298, 17730}, mayRefuse: true},
		{judge: judgeKernelCost, seeds: []int{19909}, mayRefuse: true},
	} {
		for _, seed := range c.seeds {
			if err := c.judge(t, newProblem(seed)); err != nil && !(c.mayRefuse && errors.Is(err, minnorm.ErrNoConvergence)) {
				t.Errorf("seed %d: %v", seed, err)
			}
		}
	}
}

// try judges the estimator on so many problems.
func (e estimator) try(t *testing.T, draw func(seed int) problem, count int) {
	t.Parallel()
	var right, wrong, refusals, ordinary, unavoidable int
	var avoidable []error
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		p := draw(seed)
		if p.ordinary {
			ordinary++
		}
		switch err := e.judge(t, p); {
		case err == nil:
			right++
			continue
		case !errors.Is(err, minnorm.ErrNoConvergence) && !errors.Is(err, minnorm.ErrNotFinite):
			wrong++
			t.Errorf("seed %d: %v", seed, err)
			continue
		case errors.Is(err, errUnavoidable):
			unavoidable++
		case p.ordinary:
			avoidable = append(avoidable, fmt.Errorf("seed %d is refused: %w", seed, err))
		}
		refusals++
	}
	if float64(len(avoidable)) > math.Ceil(e.mayRefuse*float64(ordinary))+float64(ordinary/1000) {
		t.Errorf("too many ordinary tables are refused:\n%v", errors.Join(avoidable...))
	} else if *showRefusals {
		t.Log(errors.Join(avoidable...))
	}
	t.Logf("%d right, %d refused (%d ordinary, and %d more beyond float64), %d wrong",
		right, refusals, len(avoidable), unavoidable, wrong)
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
