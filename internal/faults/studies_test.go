package faults

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
)

// trialOf returns a trial that measures draw, under the name "value".
func trialOf(draw func(*rand.Rand) float64) minnorm.Trial {
	return func(_ context.Context, rng *rand.Rand) (map[string]float64, error) {
		return map[string]float64{"value": draw(rng)}, nil
	}
}

// simulateDraws runs that trial.
func simulateDraws(t *testing.T, trials int, seed uint64, draw func(*rand.Rand) float64) *minnorm.Simulation {
	t.Helper()
	s, err := minnorm.Simulate(t.Context(), trials, seed, trialOf(draw))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// throughJSON returns what is left of v after json.Marshal and json.Unmarshal.
func throughJSON[T any](t *testing.T, v T) (loaded T) {
	t.Helper()
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(data, &loaded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

// wantStillInconclusive demands of a loaded estimate the verdict and the interval of the saved one.
func wantStillInconclusive(t *testing.T, saved, loaded minnorm.Estimate, want, tol float64) {
	t.Helper()
	before, after := saved.CheckWithin(want, tol), loaded.CheckWithin(want, tol)
	if !errors.Is(before, minnorm.ErrInconclusive) || !errors.Is(after, minnorm.ErrInconclusive) {
		t.Errorf("the verdict was %v, and is now %v; want ErrInconclusive both times", before, after)
	}
	low, high := saved.Interval(0.98)
	if l, h := loaded.Interval(0.98); !(distance(vector(l, h), vector(low, high)) <= 1e-12) {
		t.Errorf("the interval was %.4g to %.4g, and is now %.4g to %.4g", low, high, l, h)
	}
}

// fisherStudent returns the t of a two-sided interval, by Fisher's expansion about the normal
// quantile. From 10,000 trials it is right to eight digits.
func fisherStudent(level float64, trials int) float64 {
	z, nu := math.Sqrt2*math.Erfinv(level), float64(trials-1)
	return z + (z*z*z+z)/(4*nu) + (5*math.Pow(z, 5)+16*z*z*z+3*z)/(96*nu*nu)
}

// wantReach demands that each end of an interval lie t standard errors from the mean, to a relative tol.
func wantReach(t *testing.T, e minnorm.Estimate, level, tol float64) {
	t.Helper()
	low, high := e.Interval(level)
	down, up, want := (e.Mean-low)/e.StdErr, (high-e.Mean)/e.StdErr, fisherStudent(level, e.Trials)
	if !(math.Abs(down/want-1) <= tol && math.Abs(up/want-1) <= tol) {
		t.Errorf("%d trials at level %v: the ends are %.5g and %.5g standard errors out; want %.5g",
			e.Trials, level, down, up, want)
	}
}

// wantSphereRisk compares PredictRisk with the risk that is measured on 15 designs. At a small d
// that has a long tail, so anything from two thirds of the median to twice the mean passes.
func wantSphereRisk(t *testing.T, k minnorm.Kernel, n, d int, mayRefuse bool) {
	t.Helper()
	m := minnorm.RegressionModel{Law: minnorm.SphereLaw{}, Target: minnorm.Monomials{0, 1}, Noise: 1}
	predicted, err := minnorm.PredictRisk(k, m, int64(n), int64(d), 0)
	if mayRefuse && refused(t, err, minnorm.ErrArgument, minnorm.ErrTooLarge, minnorm.ErrInconclusive) {
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	risks := make([]float64, 15)
	for i := range risks {
		s, err := m.Sample(n+300, d, rand.NewPCG(uint64(i), 1))
		if err != nil {
			t.Fatal(err)
		}
		measured, err := minnorm.MeasureRisk(t.Context(), k, m, s.X.Slice(0, n, 0, d), s.X.Slice(n, n+300, 0, d), nil)
		if err != nil {
			t.Fatal(err)
		}
		risks[i] = measured.Total
	}
	slices.Sort(risks)
	if median, mean := risks[7], stat.Mean(risks, nil); !(median/1.5 <= predicted.Total && predicted.Total <= 2*mean) {
		t.Errorf("n = %d, d = %d: the prediction is %.3g, but simulation has a median of %.3g and a mean of %.3g",
			n, d, predicted.Total, median, mean)
	}
}

// plainZeros turns each −0 in decoded JSON into 0.
func plainZeros(v any) any {
	switch v := v.(type) {
	case float64:
		if v == 0 {
			return 0
		}
	case []any:
		for i := range v {
			v[i] = plainZeros(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = plainZeros(v[key])
		}
	}
	return v
}

// reformatted saves a simulation, rewrites the JSON as JavaScript would, with −0 as 0, and loads it.
func reformatted(t *testing.T, s *minnorm.Simulation) *minnorm.Simulation {
	t.Helper()
	data, err := json.MarshalIndent(plainZeros(throughJSON[any](t, s)), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	loaded := new(minnorm.Simulation)
	if err := loaded.UnmarshalJSON(data); err != nil {
		t.Fatal(err)
	}
	return loaded
}

// Twenty successes in a row do not put the rate within 1% of 1: a rate of 0.9 gives them one
// time in eight. Saving the estimate must not turn that into a pass.
func TestEstimateKeepsItsShapeThroughJSON(t *testing.T) {
	e := simulateDraws(t, 20, 1, func(*rand.Rand) float64 { return 1 }).Estimate("value")
	wantStillInconclusive(t, e, throughJSON(t, e), 1, 0.01)
}

// With many trials, t is close to the normal quantile, far into the tail too: here 5.33.
func TestIntervalFarInTheTail(t *testing.T) {
	wantReach(t, minnorm.Estimate{Mean: 1, StdErr: 0.01, Trials: 23281}, 1-1e-7, 1e-4)
}

// May refuse on few columns, but not be far from simulation. On 25 columns it must answer.
func TestPredictRiskOnASmallSphere(t *testing.T) {
	wantSphereRisk(t, minnorm.GaussianKernel{}, 100, 3, true)
	wantSphereRisk(t, minnorm.GaussianKernel{}, 600, 5, true)
	wantSphereRisk(t, minnorm.GaussianKernel{}, 100, 25, false)
}

// A saved simulation may be reformatted, also by a tool that writes −0 as 0.
func TestNegativeZeroSurvivesReformatting(t *testing.T) {
	s := simulateDraws(t, 3, 1, func(*rand.Rand) float64 { return math.Copysign(0, -1) })
	if got := reformatted(t, s).Values("value"); !slices.Equal(got, []float64{0, 0, 0}) {
		t.Errorf("the values are %v; want three zeros", got)
	}
}

// Must answer. With the signal spread evenly over N modes of eigenvalue μ, the best ridge is
// that of the posterior mean, σ²·N·μ/Signal, whatever n is.
func TestBestRidgeWithLittleNoiseAtThePeak(t *testing.T) {
	const noise, want = 1e-6, 1e-11
	m := minnorm.SpectralModel{Modes: []minnorm.Mode{{Eigenvalue: 1, Multiplicity: 10, Signal: 1}}, Noise: noise}
	got, risk, err := m.BestRidge(10)
	if err != nil {
		t.Fatal(err)
	}
	if !(math.Abs(got-want) <= 0.05*want) {
		better, _ := m.Risk(10, want)
		t.Errorf("the ridge is %.3g, of risk %.3g; want %.3g, of risk %.3g", got, risk.Total, want, better.Total)
	}
}

// The same closed form holds away from the peak, and for any ratio of noise to signal.
func TestBestRidgeOfAnySize(t *testing.T) {
	for _, n := range []int64{3, 10, 11, 1000, 1e12} {
		for _, noise := range []float64{1e-60, 1e-12, 1e-6, 1e-3, 1, 1e5, 1e12, 1e100} {
			if n < 10 && noise < 1e-6 {
				continue // as documented, such a ridge is lost in rounding
			}
			modes := []minnorm.Mode{{Eigenvalue: 3, Multiplicity: 10, Signal: 2}}
			m := minnorm.SpectralModel{Modes: modes, Noise: noise}
			got, _, err := m.BestRidge(n)
			if want := noise * noise * 10 * 3 / 2; err != nil || !(math.Abs(got/want-1) <= 0.01) {
				t.Errorf("n = %d, noise %g: the ridge is %.4g, with error %v; want %.4g", n, noise, got, err, want)
			}
		}
	}
}

// BestRidge follows the slope, and this scan compares values of the risk.
func TestBestRidgeBeatsAScan(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	decades := func(low, high float64) float64 { return math.Pow(10, low+(high-low)*rng.Float64()) }
	for range 300 {
		m, rank := minnorm.SpectralModel{Noise: decades(-9, 3) * float64(rng.IntN(5))}, int64(0)
		for range 1 + rng.IntN(4) {
			count := math.Floor(decades(0, 2))
			m.Modes = append(m.Modes,
				minnorm.Mode{Eigenvalue: decades(-8, 0), Multiplicity: count, Signal: decades(-4, 1)})
			rank += int64(count)
		}
		n := []int64{rank, 1 + rng.Int64N(2*rank)}[rng.IntN(2)]
		m.Features = []int64{0, 0, n, 1 + rng.Int64N(3*rank)}[rng.IntN(4)]
		m.Rest = []float64{0, 0, decades(-9, 0)}[rng.IntN(3)]
		ridge, best, err := m.BestRidge(n)
		if err != nil {
			t.Fatal(err)
		}
		for other := 1e-24; other < 1e20; other *= 1.7 {
			if r, _ := m.Risk(n, other); r.Total < best.Total*(1-1e-6) {
				t.Fatalf("%+v, n = %d: ridge %g has risk %g, but %g has %g", m, n, ridge, best.Total, other, r.Total)
			}
		}
	}
}

var farLevels = []float64{0.01, 0.5, 0.95, 1 - 1e-4, 1 - 1e-7, 1 - 1e-11, 1 - 0x1p-53}

// One and two degrees of freedom have closed forms, and many have Fisher's expansion.
func TestStudentIntervalAtAllLevels(t *testing.T) {
	for _, level := range farLevels {
		for trials, want := range map[int]float64{
			2: 1 / math.Tan(math.Pi/2*(1-level)), 3: level * math.Sqrt(2/((1-level)*(1+level))),
		} {
			_, got := minnorm.Estimate{StdErr: 1, Trials: trials}.Interval(level)
			if !(math.Abs(got/want-1) <= 1e-12) {
				t.Errorf("%d trials at level %v: t is %v, want %v", trials, level, got, want)
			}
		}
		for _, trials := range []int{23281, 1e5, 3e6, 1e9, math.MaxInt} {
			wantReach(t, minnorm.Estimate{StdErr: 1, Trials: trials}, level, 1e-7)
		}
	}
}

// At each end of Clopper and Pearson's interval, the binomial tail is (1 − level)/2.
func TestBinomialIntervalAtAllLevels(t *testing.T) {
	logFactorial := func(k float64) float64 { v, _ := math.Lgamma(k + 1); return v }
	atLeast := func(k, n, p float64) (sum float64) {
		for ; k <= n; k++ {
			logWays := logFactorial(n) - logFactorial(k) - logFactorial(n-k)
			sum += math.Exp(logWays + k*math.Log(p) + (n-k)*math.Log1p(-p))
		}
		return sum
	}
	for _, c := range [][2]float64{{4, 9}, {10, 30}, {7, 23281}, {11000, 23281}, {50, 200000}, {199900, 200000}} {
		k, n := c[0], c[1]
		e := minnorm.Estimate{
			Mean: k / n, StdErr: math.Sqrt(k / n * (1 - k/n) / (n - 1)), Trials: int(n), Distinct: 2, HighShare: k / n,
		}
		for _, level := range farLevels {
			low, high := e.Interval(level)
			below, above, want := atLeast(k, n, low), atLeast(n-k, n, 1-high), (1-level)/2
			if !(math.Abs(below/want-1) <= 1e-7 && math.Abs(above/want-1) <= 1e-7) {
				t.Errorf("%v in %v at level %v: the tails are %g and %g, want %g", k, n, level, below, above, want)
			}
		}
	}
}

func TestEveryShapeSurvivesEncoding(t *testing.T) {
	type record struct {
		minnorm.Estimate
		Note string
	}
	for distinct, draw := range map[int]func(*rand.Rand) float64{
		1: func(*rand.Rand) float64 { return 1 },
		2: func(rng *rand.Rand) float64 { return float64(rng.IntN(4) / 3) },
		3: (*rand.Rand).ExpFloat64,
	} {
		saved := record{Estimate: simulateDraws(t, 20, 1, draw).Estimate("value"), Note: "kept"}
		var buffer bytes.Buffer
		var fromGob record
		err := errors.Join(gob.NewEncoder(&buffer).Encode(saved), gob.NewDecoder(&buffer).Decode(&fromGob))
		if err != nil {
			t.Fatal(err)
		}
		if fromJSON := throughJSON(t, saved); saved.Distinct != distinct || fromJSON != saved || fromGob != saved {
			t.Errorf("%+v, of %d outcomes, became %+v and %+v", saved, distinct, fromJSON, fromGob)
		}
	}
}

func TestImpossibleShapesNeverPass(t *testing.T) {
	for _, e := range []minnorm.Estimate{
		{Distinct: -1}, {Distinct: 2}, {Distinct: 2, HighShare: 1}, {Distinct: 3, Skew: math.NaN()},
	} {
		e.Mean, e.StdErr, e.Trials = 1, 1e-6, 100
		if low, _ := e.Interval(0.9); !math.IsNaN(low) || e.Check(1, 0.1) == nil || e.CheckWithin(1, 0.1) == nil {
			t.Errorf("%+v was judged", e)
		}
	}
}

// The checksums are made here from the text in docs/formats.md, with the sign of −0 and without.
func TestBothChecksumsOfNegativeZeroOpen(t *testing.T) {
	for bits, opens := range map[uint64]bool{1 << 63: true, 0: true, 1: false} {
		file := fmt.Appendf(nil, `{"format":"minnorm.Simulation","version":1,"study":"","seed":"7","trials":1,`+
			`"shard":0,"shards":1,"results":[{"v":-0}],"checksum":%d}`,
			crc32.ChecksumIEEE(fmt.Appendf(nil, "0: 7 1 0 1\n1:v %016x", bits)))
		var s minnorm.Simulation
		if err := s.UnmarshalJSON(file); (err == nil) != opens || opens && !math.Signbit(s.Values("v")[0]) {
			t.Errorf("with the bits %x, got %v and %v", bits, s.Values("v"), err)
		}
	}
}

// The equations are far off in each setting that may be refused. The others
// have just as few columns, and must be answered.
func TestPredictRiskIsRightOrRefuses(t *testing.T) {
	sphere, cube := minnorm.SphereLaw{}, minnorm.RademacherLaw{}
	for _, c := range []struct {
		kernel       minnorm.Kernel
		law          minnorm.Law
		n, d         int
		ridge, noise float64
		mayRefuse    bool
	}{
		{minnorm.MaternKernel{Nu: 2.5}, sphere, 200, 3, 0, 1, true},
		{minnorm.GaussianKernel{Gamma: 1}, sphere, 500, 3, 1e-8, 1, true},
		{minnorm.GaussianKernel{}, sphere, 100, 4, 1e-6, 0, true},
		{minnorm.LaplaceKernel{}, cube, 100, 7, 0, 1, true},
		{minnorm.NTK{}, cube, 300, 12, 1e-3, 1, true},
		{minnorm.LaplaceKernel{}, cube, 200, 6, 1e-6, 0, true},
		{minnorm.LaplaceKernel{}, sphere, 200, 3, 0, 1, false},
		{minnorm.NTK{}, sphere, 200, 4, 0, 1, false},
		{minnorm.GaussianKernel{}, sphere, 200, 3, 0.1, 1, false},
		{minnorm.GaussianKernel{}, sphere, 200, 8, 0, 1, false},
		{minnorm.LaplaceKernel{}, cube, 200, 4, 0, 1, false},
		{minnorm.GaussianKernel{}, cube, 200, 13, 0, 1, false},
	} {
		m := minnorm.RegressionModel{Law: c.law, Target: minnorm.Monomials{0, 1}, Noise: c.noise}
		predicted, err := minnorm.PredictRisk(c.kernel, m, int64(c.n), int64(c.d), c.ridge)
		if c.mayRefuse && errors.Is(err, minnorm.ErrTooLarge) {
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		mean, o := 0.0, &minnorm.InterpolantOptions{Ridge: c.ridge, LeastSquares: c.ridge == 0}
		for i := range 15 {
			s, err := m.Sample(c.n+300, c.d, rand.NewPCG(uint64(i), 2))
			if err != nil {
				t.Fatal(err)
			}
			x, test := s.X.Slice(0, c.n, 0, c.d), s.X.Slice(c.n, c.n+300, 0, c.d)
			measured, err := minnorm.MeasureRisk(t.Context(), c.kernel, m, x, test, o)
			if err != nil {
				t.Fatal(err)
			}
			mean += measured.Total / 15
		}
		if !(math.Abs(mean/predicted.Total-1) <= 0.25) {
			t.Errorf("%#v: the prediction is %.3g, and the mean of simulation %.3g", c, predicted.Total, mean)
		}
	}
}
