package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/minnorm/minnorm"
)

// A scaledCall sets a call up at a size. Its arithmetic grows by the given
// factor when the size grows tenfold.
type scaledCall struct {
	name       string
	size       int
	arithmetic int
	prepare    func(size int) call
}

type call func(context.Context) error

func errorOf[T any](_ T, err error) error { return err }

func fitOf(k minnorm.Kernel, d int, o *minnorm.InterpolantOptions) func(int) call {
	return func(n int) call {
		x, y := gaussian(n, d), gaussian(n, 1)
		return func(ctx context.Context) error { return errorOf(minnorm.NewKernelInterpolant(ctx, k, x, y, o)) }
	}
}

func programOf[T, O any](
	rows, cols func(size int) int, fit func(context.Context, mat.Matrix, mat.Vector, *O) (T, error),
) func(int) call {
	return func(size int) call {
		x, y := logisticSample(rows(size), cols(size))
		return func(ctx context.Context) error {
			if _, err := fit(ctx, x, y, nil); !errors.Is(err, minnorm.ErrNotSeparable) {
				return err
			}
			return nil
		}
	}
}

func times(factor int) func(int) int { return func(size int) int { return factor * size } }
func fixed(count int) func(int) int  { return func(int) int { return count } }

func kernelClassifier(
	ctx context.Context, x mat.Matrix, y mat.Vector, o *minnorm.MarginOptions,
) (*minnorm.KernelClassifier, error) {
	return minnorm.NewKernelClassifier(ctx, minnorm.LaplaceKernel{}, x, y, o)
}

func boostRounds(ctx context.Context, x mat.Matrix, y mat.Vector, o *minnorm.BoostOptions) (*minnorm.Boost, error) {
	b := must(minnorm.NewBoost(x, y, o))
	return b, b.Run(ctx, minnorm.UntilRound(5000))
}

var scaledCalls = []scaledCall{
	{"kernel fit, by rows", 1000, 1000, fitOf(minnorm.LaplaceKernel{}, 50, nil)},
	{"kernel fit of rank 231, by rows", 1000, 100,
		fitOf(minnorm.PolynomialKernel{Coef: []float64{1, 1, 1}}, 20, &minnorm.InterpolantOptions{LeastSquares: true})},
	{"prediction, by rows", 20_000, 10, func(n int) call {
		f := must(minnorm.NewKernelInterpolant(ctx, minnorm.NTK{}, gaussian(1000, 50), gaussian(1000, 1), nil))
		x := gaussian(n, 50)
		return func(ctx context.Context) error { return errorOf(f.Predict(ctx, x)) }
	}},
	{"ridge path, by rows", 600, 1000, func(n int) call {
		x, y := gaussian(n, 50), gaussian(n, 1)
		return func(ctx context.Context) error {
			return errorOf(minnorm.RidgePath(ctx, minnorm.NTK{}, x, y, []float64{0, 1}, nil))
		}
	}},
	{"L1 classifier, n×3n", 250, 1000, programOf(times(1), times(3), minnorm.NewMinL1Classifier)},
	{"L1 classifier, 100×p", 20_000, 10, programOf(fixed(100), times(1), minnorm.NewMinL1Classifier)},
	{"L1 classifier, inseparable n×50", 20_000, 10, programOf(times(1), fixed(50), minnorm.NewMinL1Classifier)},
	{"L2 classifier, n×3n", 250, 1000, programOf(times(1), times(3), minnorm.NewMinL2Classifier)},
	{"L2 classifier, inseparable n×50", 20_000, 10, programOf(times(1), fixed(50), minnorm.NewMinL2Classifier)},
	{"kernel classifier, by rows", 400, 1000, programOf(times(1), fixed(20), kernelClassifier)},
	{"basis pursuit, n×3n", 250, 1000, programOf(times(1), times(3), minnorm.NewMinL1Interpolant)},
	{"linear fit, 200×p", 10_000, 10, programOf(fixed(200), times(1), minnorm.NewMinL2Interpolant)},
	{"5,000 rounds of boosting, 400×p", 1200, 10, programOf(fixed(400), times(1), boostRounds)},
	{"isometry at d = 30, ι = 2, by rows", 20_000, 10, func(n int) call {
		x := gaussian(n, 30)
		return func(ctx context.Context) error {
			return errorOf(minnorm.NewRestrictedLowerIsometry(ctx, minnorm.ExpKernel{}, x, 2))
		}
	}},
	{"simulation, saved, by trials", 20_000, 10, func(trials int) call {
		return func(ctx context.Context) error {
			sim, err := minnorm.Simulate(ctx, trials, 1,
				func(_ context.Context, rng *rand.Rand) (map[string]float64, error) {
					return map[string]float64{"u": rng.Float64()}, nil
				})
			if err != nil {
				return err
			}
			return errorOf(json.Marshal(sim))
		}
	}},
}

// scale runs each main call at a usual size, and at ten times that.
func (b *bench) scale() {
	fmt.Println("| Call | Size | Time | At 10× | Growth | Of its arithmetic | MB at 10× | Stops within |\n" +
		"|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, c := range scaledCalls {
		measure := func(run call) result {
			return timed(func() func() float64 {
				check(run(ctx))
				return func() float64 { return 0 }
			})
		}
		small, large := c.prepare(c.size), c.prepare(10*c.size)
		usual, tenfold := min(measure(small).Seconds, measure(small).Seconds), measure(large)
		fmt.Printf("| %s | %d | %s | %s | %.0f× | %d× | %.0f | %s |\n",
			c.name, c.size, duration(usual), duration(tenfold.Seconds),
			tenfold.Seconds/usual, c.arithmetic, tenfold.Bytes/1e6, duration(slowestStop(large, tenfold.Seconds)))
	}
}

// slowestStop cancels a call at several moments, and returns its longest delay.
func slowestStop(run call, seconds float64) (slowest float64) {
	for _, share := range []float64{0.002, 0.03, 0.2, 0.5, 0.9} {
		deadline := time.Now().Add(time.Duration(share * seconds * float64(time.Second)))
		ctx, cancel := context.WithDeadline(ctx, deadline)
		err := run(ctx)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			slowest = max(slowest, time.Since(deadline).Seconds())
		} else if err != nil {
			log.Fatal(err)
		}
	}
	return slowest
}
