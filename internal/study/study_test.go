package study

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/minnorm/minnorm/internal/par"
)

func TestShardsCoverEachTrialOnce(t *testing.T) {
	numbered := func(_ context.Context, i int) (map[string]float64, error) {
		return map[string]float64{"i": float64(i)}, nil
	}
	for count := 1; count <= 7; count++ {
		var shards []Results
		for index := range count {
			r, err := Plan{Trials: 5, Shard: Shard{Index: count - 1 - index, Count: count}}.Run(t.Context(), numbered)
			if err != nil {
				t.Fatal(err)
			}
			shards = append(shards, r)
		}
		whole, err := Merge(shards)
		if err != nil || !slices.Equal(whole.Values("i"), []float64{0, 1, 2, 3, 4}) {
			t.Errorf("%d shards give %v and %v", count, whole.Values("i"), err)
		}
	}
}

// Trial 2 ends only if the failure of trial 1 cancels it.
func TestAFailureCancelsLaterTrials(t *testing.T) {
	failure, started := errors.New("failure"), make(chan bool)
	plan := Plan{Trials: 3, Shard: Shard{Count: 1}}
	_, err := plan.Run(par.WithWorkers(t.Context(), 3), func(ctx context.Context, i int) (map[string]float64, error) {
		switch i {
		case 1:
			<-started
			return nil, failure
		case 2:
			close(started)
			<-ctx.Done()
		}
		return nil, ctx.Err()
	})
	if err != failure {
		t.Errorf("got %v", err)
	}
}

func TestSummaryOfValuesFarFromZero(t *testing.T) {
	s := Summarise("", []float64{1.7e9 + 1, 1.7e9 + 2, 1.7e9 + 3, 1.7e9 + 6})
	if s.Mean != 1.7e9+3 || math.Abs(s.StdErr-math.Sqrt(14.0/12)) > 1e-15 {
		t.Errorf("got %+v", s)
	}
	if got := Quantile([]float64{6, 1, 3, 2}, 0.75); got != 3.75 {
		t.Errorf("the upper quartile is %v", got)
	}
}
