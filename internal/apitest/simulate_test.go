package apitest

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minnorm/minnorm"
)

func draws(_ context.Context, rng *rand.Rand) (map[string]float64, error) {
	values := map[string]float64{"normal": rng.NormFloat64()}
	if u := rng.Float64(); u < 0.5 {
		values["small"] = u
	}
	return values, nil
}

func workers(n int) context.Context { return minnorm.WithCompute(ctx, minnorm.Compute{Workers: n}) }

// simulated returns the simulation whose trials gave these values of "v".
func simulated(values ...float64) *minnorm.Simulation {
	next := -1
	trial := func(context.Context, *rand.Rand) (map[string]float64, error) {
		next++
		return map[string]float64{"v": values[next]}, nil
	}
	return must(minnorm.Simulate(workers(1), len(values), 0, trial))
}

func TestConcurrentTrialsDependOnSeedAndNumberAlone(t *testing.T) {
	want := must(minnorm.Simulate(workers(1), 40, 7, draws))
	if got := must(minnorm.Simulate(workers(5), 40, 7, draws)); !reflect.DeepEqual(got, want) {
		t.Errorf("five workers gave %v, and one %v", got, want)
	}
	fewer, other := must(minnorm.Simulate(ctx, 9, 7, draws)), must(minnorm.Simulate(ctx, 40, 8, draws))
	replayed := must(minnorm.ReplayTrial(ctx, 7, 8, draws))
	if !reflect.DeepEqual(fewer.Trial(8), replayed) || !reflect.DeepEqual(want.Trial(8), replayed) {
		t.Errorf("trial 8 gave %v, %v and %v", want.Trial(8), fewer.Trial(8), replayed)
	}
	all := slices.Concat(want.Values("normal"), other.Values("normal"))
	if slices.Sort(all); len(slices.Compact(all)) != 80 {
		t.Error("two trials share a stream")
	}
	names, small := want.Names(), want.Estimate("small")
	if !slices.Equal(names, []string{"normal", "small"}) || small.Trials == 40 || want.Trial(40) != nil {
		t.Errorf("the names are %q, with %+v", names, small)
	}
}

func TestConcurrentFailureNamesTheFirstTrial(t *testing.T) {
	before, unlucky := runtime.NumGoroutine(), errors.New("unlucky")
	trial := func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		if rng.NormFloat64() > 1.5 {
			return nil, unlucky
		}
		return nil, ctx.Err()
	}
	first := slices.IndexFunc(must(minnorm.Simulate(ctx, 200, 3, draws)).Values("normal"), func(v float64) bool {
		return v > 1.5
	})
	for _, n := range []int{1, 8} {
		var failure *minnorm.TrialError
		err := errorOf(minnorm.Simulate(workers(n), 200, 3, trial))
		if !errors.As(err, &failure) || failure.Trial != first {
			t.Fatalf("got %v, want a failure of trial %d", err, first)
		}
		wantError(t, errorOf(minnorm.ReplayTrial(ctx, failure.Seed, failure.Trial, trial)),
			unlucky, "seed 3", "unlucky")
	}
	wantError(t, errorOf(minnorm.Simulate(ctx, 0, 1, draws)), minnorm.ErrArgument, "trials")
	wantError(t, errorOf(minnorm.Simulate(ctx, 1, 1, nil)), minnorm.ErrArgument, "nil")
	wantError(t, errorOf(minnorm.Simulate(ctx, math.MaxInt, 1, draws)), minnorm.ErrTooLarge)

	defer wantNoLeak(t, before)
	defer func() {
		if got := recover(); got != unlucky {
			t.Errorf("recovered %v", got)
		}
	}()
	must(minnorm.Simulate(workers(4), 9, 1, func(context.Context, *rand.Rand) (map[string]float64, error) {
		panic(unlucky)
	}))
}

// The limit has room for one Gram matrix of 400 rows, and not for two.
func TestConcurrentTrialsWaitForMemory(t *testing.T) {
	var holding atomic.Int64
	trial := func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		k, err := minnorm.Gram(ctx, minnorm.LinearKernel{}, gaussian(rng, 400, 1))
		if err != nil {
			return nil, err
		}
		defer holding.Add(-1)
		holders := holding.Add(1)
		for range 100 {
			runtime.Gosched()
		}
		return map[string]float64{"holders": float64(holders), "entry": k.At(1, 2)}, nil
	}
	tight := must(minnorm.Simulate(minnorm.WithCompute(ctx, minnorm.Compute{Workers: 4, MaxBytes: 2e6}), 12, 1, trial))
	wantNear(t, "the most matrices held at once", tight.Quantile("holders", 1), 1, 0)
	wantMatrix(t, "the answers",
		vector(tight.Values("entry")...), vector(must(minnorm.Simulate(ctx, 12, 1, trial)).Values("entry")...), 0)
}

// A singular fit claims more in mid-call, and simulations may nest. At any limit
// that serves one worker, several must neither jam nor answer differently.
func TestConcurrentTrialsUnderAnyLimit(t *testing.T) {
	singular := func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		f, err := minnorm.NewKernelInterpolant(
			ctx, minnorm.LinearKernel{}, gaussian(rng, 80, 35), gaussian(rng, 80, 1), leastSquares)
		if err != nil {
			return nil, err
		}
		return map[string]float64{"norm": f.Norms()[0]}, nil
	}
	nested := func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
		s, err := minnorm.Simulate(ctx, 2, rng.Uint64(), singular)
		if err != nil {
			return nil, err
		}
		return s.Trial(1), nil
	}
	want, served := must(minnorm.Simulate(ctx, 6, 1, nested)), 0
	for limit := int64(100_000); limit < 600_000; limit += 30_000 {
		alone := errorOf(minnorm.Simulate(
			minnorm.WithCompute(ctx, minnorm.Compute{Workers: 1, MaxBytes: limit}), 6, 1, nested))
		got, err := minnorm.Simulate(
			minnorm.WithCompute(ctx, minnorm.Compute{Workers: 4, MaxBytes: limit}), 6, 1, nested)
		if alone != nil {
			wantError(t, err, minnorm.ErrTooLarge)
		} else if served++; !reflect.DeepEqual(got, want) {
			t.Errorf("within %d bytes: got %v and %v, want %v", limit, got, err, want)
		}
	}
	if served == 0 {
		t.Error("no limit was enough")
	}
}

func TestEstimatesAndQuantiles(t *testing.T) {
	s := simulated(5, 1, 4, 2, 3)
	e := s.Estimate("v")
	wantMatrix(t, "the estimate", vector(e.Mean, e.StdErr, float64(e.Trials)), vector(3, math.Sqrt(0.5), 5), 1e-15)
	wantMatrix(t, "the quantiles",
		vector(s.Quantile("v", 0), s.Quantile("v", 0.5), s.Quantile("v", 0.625), s.Quantile("v", 1)),
		vector(1, 3, 3.5, 5), 0)
	if !math.IsNaN(s.Quantile("v", 2)) || !math.IsNaN(s.Quantile("w", 0.5)) ||
		!math.IsNaN(simulated(1, math.NaN()).Quantile("v", 1)) {
		t.Error("a quantile that does not exist is a number")
	}
	wantNear(t, "the mean of huge values", simulated(1e308, 1.5e308).Estimate("v").Mean, 1.25e308, 1e293)
}

func TestCheck(t *testing.T) {
	// Tables give 4.587 for the two-sided 99.9% point of t with ten degrees.
	e := minnorm.Estimate{Name: "margin", Mean: 100, StdErr: 1, Trials: 11}
	for _, c := range []struct {
		err  error
		says string // "" for a pass
	}{
		{e.Check(104.58, 0), ""},
		{e.Check(104.6, 0), "margin: expected 104.6, saw 100 ± 1 over 11 trials: they are 4.6 standard errors apart"},
		{e.Check(110, 0.05), ""},
		{e.Check(90, 0.05), "10.0 standard errors"},
		{e.Check(math.NaN(), 0), "want is NaN"},
		{e.Check(100, 3), "slack is 3; it must be from 0 to 1"},
		{simulated(0.1, 0.1, 0.1, 0.1, 0.1, 0.1, 0.1).Estimate("v").Check(0.1, 0), ""},
		{simulated(-2, -1, 0, 1, 2).Estimate("v").Check(0, 0), ""},
		{simulated(1, 2, 3, 4, 5).Estimate("v").Check(3, 0), "inconclusive"},
		{simulated(1, 1, 1, 1).Estimate("v").Check(1, 0), "inconclusive"},
		{simulated(1, 1, 1, 1, 1, math.NaN()).Estimate("v").Check(1, 1), "NaN"},
		{simulated(1, 1, 1, 1, 1, math.Inf(1)).Estimate("v").Check(1, 1), "infinite"},
		{simulated(0, 0, 0, 0, 0).Estimate("typo").Check(0, 1), "typo: expected 0, but no trial returned it"},
		{minnorm.Estimate{}.Check(0, 0), "no trial"},
	} {
		if (c.err == nil) != (c.says == "") || c.err != nil && !strings.Contains(c.err.Error(), c.says) {
			t.Errorf("got %v, want %q", c.err, c.says)
		}
	}
}
