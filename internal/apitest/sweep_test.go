package apitest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/minnorm/minnorm"
)

// noisyProduct is a sweep of 60 trials whose means are a·b. It counts the trials that run.
func noisyProduct(calls *atomic.Int64) minnorm.Sweep {
	return minnorm.Sweep{
		Axes: []minnorm.Axis{{Name: "b", Values: []float64{1, 2}}, {Name: "a", Values: []float64{10, 20, 30}}},
		Trial: func(_ context.Context, p minnorm.Point, rng *rand.Rand) (map[string]float64, error) {
			calls.Add(1)
			return map[string]float64{"product": p["a"]*p["b"] + rng.NormFloat64(), "odd": math.Inf(-1)}, nil
		},
		Theory: func(p minnorm.Point) (map[string]float64, error) {
			return map[string]float64{"product": p["a"] * p["b"]}, nil
		},
		Trials: 10, Seed: 7,
	}
}

func asCSV(r *minnorm.SweepResult) string {
	var text strings.Builder
	must(0, r.WriteCSV(&text))
	return text.String()
}

func folderContent(folder string) (content []byte) {
	for _, entry := range must(os.ReadDir(folder)) {
		content = append(content, must(os.ReadFile(filepath.Join(folder, entry.Name())))...)
	}
	return content
}

func TestATrialsStreamIsThatOfTheManual(t *testing.T) {
	s := noisyProduct(new(atomic.Int64))
	r := must(s.Run(t.Context()))
	if p := r.Points()[4]; p["b"] != 2 || p["a"] != 20 {
		t.Fatalf("point 4 is %v", p)
	}
	var message bytes.Buffer
	must(0, binary.Write(&message, binary.LittleEndian, struct {
		Seed uint64
		A, B float64
	}{7, 20, 2}))
	key := sha256.Sum256(message.Bytes())
	clear(key[8:])
	key[8] = 3
	want := r.Simulation(4).Values("product")
	wantNear(t, "trial 3", want[3], 40+rand.New(rand.NewChaCha8(key)).NormFloat64(), 0)

	s.Axes = []minnorm.Axis{{Name: "a", Values: []float64{20, 5}}, {Name: "b", Values: []float64{9, 2}}}
	s.Trials = 25
	grown := must(s.Run(minnorm.WithCompute(t.Context(), minnorm.Compute{Workers: 5})))
	if got := grown.Simulation(1).Values("product")[:10]; !slices.Equal(got, want) {
		t.Errorf("in another grid the point has %v, and had %v", got, want)
	}
}

func TestAJournalSurvivesEveryKindOfEnd(t *testing.T) {
	var calls atomic.Int64
	want := asCSV(must(noisyProduct(&calls).Run(t.Context())))
	resume := func(name, folder string, missing int64) {
		t.Helper()
		s := noisyProduct(&calls)
		s.Journal = folder
		for _, missing := range []int64{missing, 0} {
			calls.Store(0)
			if got := asCSV(must(s.Run(t.Context()))); got != want || calls.Load() != missing {
				t.Errorf("%s: %d trials ran, of %d missing, and gave\n%s", name, calls.Load(), missing, got)
			}
		}
	}
	failure := errors.New("the trial's own")
	for _, end := range []error{context.Canceled, failure} {
		s := noisyProduct(&calls)
		ctx, cancel := context.WithCancel(minnorm.WithCompute(t.Context(), minnorm.Compute{Workers: 1}))
		defer cancel()
		sound := s.Trial
		s.Journal = filepath.Join(t.TempDir(), "new [folder]")
		s.Trial = func(ctx context.Context, p minnorm.Point, rng *rand.Rand) (map[string]float64, error) {
			switch {
			case calls.Load() < 41:
				return sound(ctx, p, rng)
			case end == failure:
				return nil, failure
			}
			cancel() // and return half an answer, as a careless trial would
			return map[string]float64{"product": 0}, nil
		}
		calls.Store(0)
		if _, err := s.Run(ctx); !errors.Is(err, end) {
			t.Fatal(err)
		}
		resume(end.Error(), s.Journal, 19)
	}

	whole := pinnedFile(t, "Journal.v1.journal", func() []byte {
		s := noisyProduct(&calls)
		s.Journal = t.TempDir()
		must(s.Run(t.Context()))
		return folderContent(s.Journal)
	})
	holding := func(content []byte) string {
		folder := t.TempDir()
		must(0, os.WriteFile(filepath.Join(folder, "a.journal"), content, 0o666))
		return folder
	}
	resume("the saved file", holding(whole), 0)
	for cut := 0; cut < len(whole); cut += 1 + cut {
		kept := max(bytes.Count(whole[:cut], []byte("\n"))-1, 0)
		resume(fmt.Sprint("cut at ", cut), holding(whole[:cut]), int64(60-kept))
	}
	resume("an altered number", holding(bytes.Replace(whole, []byte(`"product":`), []byte(`"product":1`), 1)), 1)

	later := []byte(`{"format":"minnorm.Journal","version":2}`)
	s := noisyProduct(&calls)
	s.Journal = holding(fmt.Appendf(nil, "%08x %s\n", crc32.ChecksumIEEE(later), later))
	wantError(t, errorOf(s.Run(t.Context())), minnorm.ErrEncoding, "version 2")
}

func TestAnotherSweepsJournalIsLeftAlone(t *testing.T) {
	first := noisyProduct(new(atomic.Int64))
	first.Journal = t.TempDir()
	must(first.Run(t.Context()))
	before := folderContent(first.Journal)
	for word, change := range map[string]func(*minnorm.Sweep){
		"seed 8":  func(s *minnorm.Sweep) { s.Seed++ },
		`"other"`: func(s *minnorm.Sweep) { s.Shard.Study = "other" },
		`["b"]`:   func(s *minnorm.Sweep) { s.Axes = s.Axes[:1] },
	} {
		s := first
		change(&s)
		wantError(t, errorOf(s.Run(t.Context())), minnorm.ErrArgument, word)
	}
	if !bytes.Equal(before, folderContent(first.Journal)) {
		t.Error("the journal changed")
	}
}

func TestConcurrentShardsShareAJournal(t *testing.T) {
	var calls atomic.Int64
	s := noisyProduct(&calls)
	whole := must(s.Run(t.Context()))
	s.Journal = t.TempDir()
	var wg sync.WaitGroup
	for _, index := range []int{0, 1, 3} {
		wg.Add(1)
		go func(s minnorm.Sweep) {
			defer wg.Done()
			s.Shard = minnorm.Shard{Index: index, Count: 4}
			got := must(s.Run(t.Context())).Simulation(5).Values("product")
			if all := whole.Simulation(5).Values("product"); len(got) != (13-index)/4 || got[1] != all[index+4] {
				t.Errorf("shard %d has %v of %v", index, got, all)
			}
		}(s)
	}
	wg.Wait()
	calls.Store(0)
	if got := asCSV(must(s.Run(t.Context()))); got != asCSV(whole) || calls.Load() != 2*6 {
		t.Errorf("the merge ran %d trials, and gave\n%s", calls.Load(), got)
	}
}

func TestASweepNamesWhatFails(t *testing.T) {
	s := noisyProduct(new(atomic.Int64))
	if err := must(s.Run(t.Context())).CheckWithin(0.3); err != nil {
		t.Error(err)
	}
	wantError(t, must(s.Run(t.Context())).CheckWithin(0.08), minnorm.ErrInconclusive, "at b = 1, a = 10", "in all would")
	s.Theory = func(p minnorm.Point) (map[string]float64, error) {
		return map[string]float64{"product": min(p["a"]*p["b"], 40)}, nil
	}
	err := must(s.Run(t.Context())).CheckWithin(0.08)
	if text := fmt.Sprint(err); errors.Is(err, minnorm.ErrInconclusive) || !strings.Contains(text, "1 of 6") ||
		!strings.Contains(text, "failed at b = 2, a = 30") || !strings.Contains(text, "inconclusive at b = 1, a = 10") {
		t.Errorf("got %v", err)
	}
	s.Theory = nil
	wantError(t, must(s.Run(t.Context())).CheckWithin(0.1), minnorm.ErrArgument, "Theory")

	fail := func(_ context.Context, rng *rand.Rand) (map[string]float64, error) {
		return nil, fmt.Errorf("drew %d", rng.Int())
	}
	s.Trial = func(ctx context.Context, _ minnorm.Point, rng *rand.Rand) (map[string]float64, error) {
		return fail(ctx, rng)
	}
	var trial *minnorm.TrialError
	if _, err = s.Run(t.Context()); !errors.As(err, &trial) || !strings.Contains(err.Error(), "at b = 1, a = 10") {
		t.Fatalf("got %v", err)
	}
	if _, again := minnorm.ReplayTrial(t.Context(), trial.Seed, trial.Trial, fail); again.Error() != trial.Error() {
		t.Errorf("%v replays as %v", trial, again)
	}

	long := make([]float64, 2000)
	for i := range long {
		long[i] = float64(i)
	}
	for _, c := range []struct {
		axes []minnorm.Axis
		want error
	}{
		{[]minnorm.Axis{{Name: "a"}}, minnorm.ErrShape},
		{[]minnorm.Axis{{Values: long}}, minnorm.ErrArgument},
		{[]minnorm.Axis{{Name: "a", Values: []float64{1, 1}}}, minnorm.ErrArgument},
		{[]minnorm.Axis{{Name: "a", Values: []float64{math.NaN()}}}, minnorm.ErrNotFinite},
		{[]minnorm.Axis{{Name: "a", Values: long}, {Name: "a", Values: long}}, minnorm.ErrArgument},
		{[]minnorm.Axis{{Name: "a", Values: long}, {Name: "b", Values: long}, {Name: "c", Values: long}}, minnorm.ErrTooLarge},
	} {
		s.Axes = c.axes
		wantError(t, errorOf(s.Run(t.Context())), c.want)
	}
}

func TestASweepsNamesStayText(t *testing.T) {
	s := minnorm.Sweep{Axes: []minnorm.Axis{{Name: "@q", Values: []float64{-1, math.Inf(1)}}}, Trials: 2}
	s.Trial = func(context.Context, minnorm.Point, *rand.Rand) (map[string]float64, error) {
		return map[string]float64{"=1+1": -0.25, "a,\"b\"\n": 3}, nil
	}
	r := must(s.Run(t.Context()))
	rows := must(csv.NewReader(strings.NewReader(asCSV(r))).ReadAll())
	want := [][]string{
		{"'@q", "name", "mean", "stderr", "trials", "theory"},
		{"-1", "'=1+1", "-0.25", "0", "2", ""}, {"-1", "a,\"b\"\n", "3", "0", "2", ""},
		{"Inf", "'=1+1", "-0.25", "0", "2", ""}, {"Inf", "a,\"b\"\n", "3", "0", "2", ""},
	}
	if !slices.EqualFunc(rows, want, slices.Equal) || strings.Count(r.String(), "\n") != 4 {
		t.Errorf("got %q, and\n%v", rows, r)
	}
}

func TestASeriesFollowsTheFreeAxis(t *testing.T) {
	r := must(noisyProduct(new(atomic.Int64)).Run(t.Context()))
	simulated, theory, err := r.Series("product", minnorm.Point{"a": 20})
	if e := r.Estimate(4, "product"); err != nil || !slices.Equal(theory.Y, []float64{20, 40}) ||
		!slices.Equal(simulated.X, []float64{1, 2}) || simulated.Y[1] != e.Mean || simulated.StdErr[1] != e.StdErr {
		t.Errorf("got %v, %v and %v", simulated, theory, err)
	}
	for name, fixed := range map[string]minnorm.Point{"product": nil, "odd": {"a": 21}, "produce": {"a": 20}} {
		_, _, err := r.Series(name, fixed)
		wantError(t, err, minnorm.ErrArgument)
	}
}

func TestAnEstimatePrintsItsKnownDigits(t *testing.T) {
	for want, e := range map[string]minnorm.Estimate{
		"0.1030 ± 0.0071":     {Mean: 0.103012, StdErr: 0.00712},
		"-12346 ± 250":        {Mean: -12345.6, StdErr: 250},
		"1.235e-20 ± 2.0e-22": {Mean: 1.23456e-20, StdErr: 2e-22},
		"3 ± NaN":             {Mean: 3, StdErr: math.NaN()},
	} {
		if got := fmt.Sprint(e); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func BenchmarkSweep(b *testing.B) {
	for _, journal := range []bool{false, true} {
		b.Run(fmt.Sprint("6000 trials, journal ", journal), func(b *testing.B) {
			for b.Loop() {
				s := noisyProduct(new(atomic.Int64))
				if s.Trials = 1000; journal {
					s.Journal = b.TempDir()
				}
				must(s.Run(b.Context()))
			}
		})
	}
}
