package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/tile"
)

func (b *bench) learningCurve() {
	const pilot = 2000
	printTimeHeader()
	smooth := cube(pilot, 20)
	smooth.kernel = minnorm.GaussianKernel{Gamma: 1}
	for _, r := range []regression{b.digits(pilot), smooth} {
		us := ours(func() func() float64 {
			c := must(minnorm.NewLearningCurve(ctx, r.kernel, r.x, r.y, rand.NewPCG(1, 2), nil))
			return func() float64 { return must(c.At(pilot * 4 / 5)).MSE }
		})
		b.compare(r.name, us,
			b.peer.contender("learning_curve", []mat.Matrix{r.x, r.y}, r.kernel.(minnorm.GaussianKernel).Gamma))
	}
}

func (b *bench) randomFeatures() {
	const width, ridge = 500, 0.01
	printTimeHeader()
	r := cube(50_000, 20)
	us := ours(func() func() float64 {
		k := must(minnorm.NewRandomFeatures(minnorm.GaussianKernel{}, width, 20, rand.NewPCG(1, 2)))
		f := must(minnorm.NewKernelInterpolant(ctx, k, r.x, r.y, &minnorm.InterpolantOptions{Ridge: ridge}))
		return func() float64 { return ridge * mat.Norm(f.Coefficients(), 2) }
	})
	b.compare("50,000 rows, 500 features", us,
		b.peer.contender("RBFSampler and Ridge", []mat.Matrix{r.x, r.y}, width, ridge))
}

// A population has far more rows than any fit to it takes, and rows to test on.
type population struct {
	name        string
	x, y        *mat.Dense
	testX, want *mat.Dense
}

func (b *bench) digitPopulation() population {
	return population{
		name: "MNIST", x: b.train.Images, y: b.train.OneHot(), testX: b.test.Images, want: b.test.OneHot(),
	}
}

func (p population) draw(rng *rand.Rand, n int) (x, y mat.Matrix) {
	rows := rng.Perm(p.x.RawMatrix().Rows)[:n]
	gather := func(m *mat.Dense) mat.Matrix {
		kept := tile.Dense(m.RawMatrix()).Gather(rows)
		return mat.NewDense(kept.Rows, kept.Cols, kept.Data)
	}
	return gather(p.x), gather(p.y)
}

// truth is the test error of fits to n rows, as a mean over some draws, and the last one's scores.
func (p population) truth(
	rng *rand.Rand, k minnorm.Kernel, ridge float64, n, draws int,
) (mse float64, scores *mat.Dense) {
	o := &minnorm.InterpolantOptions{Ridge: ridge}
	if n > 20_000 {
		o.Solver = minnorm.IterativeSolver
	}
	for range draws {
		x, y := p.draw(rng, n)
		scores = must(must(minnorm.NewKernelInterpolant(ctx, k, x, y, o)).Predict(ctx, p.testX))
		distance := floats.Distance(scores.RawMatrix().Data, p.want.RawMatrix().Data, 2)
		mse += distance * distance / float64(draws*scores.RawMatrix().Rows)
	}
	return mse, scores
}

func (p population) pilots(
	rng *rand.Rand, k minnorm.Kernel, ridge float64, m, count int,
) (curves []*minnorm.LearningCurve) {
	for range count {
		x, y := p.draw(rng, m)
		curves = append(curves,
			must(minnorm.NewLearningCurve(ctx, k, x, y, rng, &minnorm.InterpolantOptions{Ridge: ridge})))
	}
	return curves
}

// A score sums up the pilots' forecasts for one size.
type score struct{ mse, misclassified, rms, held, unstable float64 }

func scoreOf(curves []*minnorm.LearningCurve, n int, truth float64) (s score) {
	share := 1 / float64(len(curves))
	for _, c := range curves {
		f := must(c.At(int64(n)))
		s.mse, s.misclassified = s.mse+share*f.MSE, s.misclassified+share*f.Misclassified
		s.rms += share * math.Pow(f.MSE/truth-1, 2)
		if f.Low <= truth && truth <= f.High {
			s.held += share
		}
		if f.Unstable {
			s.unstable += share
		}
	}
	s.rms = math.Sqrt(s.rms)
	return s
}

// forecasts sets those from 24 pilots of 1,000 images beside the truth on the test images.
func (b *bench) forecasts() {
	fmt.Println("| Kernel | n | True MSE | Mean forecast | RMS error | In the band | " +
		"Truly misclassified | Mean forecast |\n|---|--:|--:|--:|--:|--:|--:|--:|")
	p, rng := b.digitPopulation(), rand.New(rand.NewPCG(1, 2))
	for _, k := range []minnorm.Kernel{digitKernel, minnorm.LaplaceKernel{Gamma: 0.1}, minnorm.NTK{}} {
		curves := p.pilots(rng, k, 0, 1000, 24)
		for _, n := range []int{4000, 16_000, 60_000} {
			truth, scores := p.truth(rng, k, 0, n, max(12_000/n, 1))
			s := scoreOf(curves, n, truth)
			fmt.Printf("| %s | %d | %.4f | %.4f | %.1f%% | %.0f%% | %.2f%% | %.2f%% |\n", kernelName(k), n,
				truth, s.mse, 100*s.rms, 100*s.held, float64(b.test.Errors(scores))/100, 100*s.misclassified)
		}
	}
}

// synthetic has rows of d columns from a generator, and a target with normal noise.
func synthetic(
	name string, d int, entry func(*rand.Rand) float64, target func(x []float64) float64, noise float64,
) population {
	rng := rand.New(rand.NewPCG(3, uint64(d)))
	sample := func(n int) (x, y *mat.Dense) {
		x, y = mat.NewDense(n, d, nil), mat.NewDense(n, 1, nil)
		x.Apply(func(int, int, float64) float64 { return entry(rng) }, x)
		y.Apply(func(i, _ int, _ float64) float64 { return target(x.RawRowView(i)) + noise*rng.NormFloat64() }, y)
		return x, y
	}
	p := population{name: name}
	p.x, p.y = sample(60_000)
	p.testX, p.want = sample(10_000)
	return p
}

// bands tries pilots of 300 rows on sets that the method's constants were not chosen on.
func (b *bench) bands() {
	const m = 300
	column := func(f func(i int) float64, n int) *mat.Dense {
		y := mat.NewDense(n, 1, nil)
		y.Apply(func(i, _ int, _ float64) float64 { return f(i) }, y)
		return y
	}
	parity, ink := b.digitPopulation(), b.digitPopulation()
	parity.name, ink.name = "MNIST, odd or even", "MNIST, lower half's ink from the upper"
	parity.y = column(func(i int) float64 { return float64(2*int(b.train.Digits[i]%2) - 1) }, 60_000)
	parity.want = column(func(i int) float64 { return float64(2*int(b.test.Digits[i]%2) - 1) }, 10_000)
	ink.x, ink.testX = ink.x.Slice(0, 60_000, 0, 392).(*mat.Dense), ink.testX.Slice(0, 10_000, 0, 392).(*mat.Dense)
	ink.y = column(func(i int) float64 { return floats.Sum(b.train.Images.RawRowView(i)[392:]) / 50 }, 60_000)
	ink.want = column(func(i int) float64 { return floats.Sum(b.test.Images.RawRowView(i)[392:]) / 50 }, 10_000)
	normal, uniform := (*rand.Rand).NormFloat64, (*rand.Rand).Float64

	fmt.Println("| Data | Kernel | Ridge | RMS error at 1, 4 and 16 times the pilot | In the band | Flagged at 16 |\n" +
		"|---|---|--:|--:|--:|--:|")
	rng, held := rand.New(rand.NewPCG(4, 5)), make([][]float64, 3)
	for _, p := range []population{
		parity, ink,
		synthetic("a wave, d = 3", 3, uniform, func(x []float64) float64 { return math.Sin(3 * floats.Sum(x)) }, 0.2),
		synthetic("a ball, d = 8", 8, normal,
			func(x []float64) float64 { return math.Copysign(1, floats.Dot(x, x)-7.3) }, 0),
		synthetic("a kink, d = 15", 15, normal, func(x []float64) float64 { return max(x[0]+x[1], 0) + x[2] }, 0.5),
		synthetic("skewed, d = 5", 5, (*rand.Rand).ExpFloat64,
			func(x []float64) float64 { return math.Log1p(x[0]*x[1]) - x[2]/2 }, 0.3),
	} {
		for _, c := range []struct {
			kernel minnorm.Kernel
			ridge  float64
		}{{minnorm.LaplaceKernel{}, 0}, {minnorm.GaussianKernel{}, 0.01}, {minnorm.NTK{Bias: true}, 0.01}} {
			curves, scores := p.pilots(rng, c.kernel, c.ridge, m, 40), make([]score, 3)
			for i, times := range []int{1, 4, 16} {
				truth, _ := p.truth(rng, c.kernel, c.ridge, times*m, 2+16/times)
				scores[i] = scoreOf(curves, times*m, truth)
				held[i] = append(held[i], 100*scores[i].held)
			}
			fmt.Printf("| %s | %s | %g | %.0f, %.0f, %.0f%% | %.0f, %.0f, %.0f%% | %.0f%% |\n",
				p.name, kernelName(c.kernel), c.ridge,
				100*scores[0].rms, 100*scores[1].rms, 100*scores[2].rms,
				100*scores[0].held, 100*scores[1].held, 100*scores[2].held, 100*scores[2].unstable)
		}
	}
	fmt.Printf("\nIn the band, over all: %.0f, %.0f, %.0f%%.\n",
		stat.Mean(held[0], nil), stat.Mean(held[1], nil), stat.Mean(held[2], nil))
}

func kernelName(k minnorm.Kernel) string { return fmt.Sprintf("%T", k)[len("minnorm."):] }
