package apitest

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/minnorm/minnorm"
)

func reloaded(s *minnorm.Simulation) *minnorm.Simulation {
	loaded := new(minnorm.Simulation)
	return must(loaded, json.Unmarshal(must(json.MarshalIndent(s, "", "\t")), loaded))
}

func TestSavedShardsMergeIntoOneRun(t *testing.T) {
	const trials, seed = 10, math.MaxUint64
	want := must(minnorm.Simulate(ctx, trials, seed, draws))
	for _, count := range []int{1, 3, trials, trials + 2} {
		shards := make([]*minnorm.Simulation, count)
		for place, i := range seeded(1).Perm(count) {
			shards[place] = reloaded(must(minnorm.SimulateShard(
				ctx, trials, seed, minnorm.Shard{Index: i, Count: count}, draws)))
		}
		if got := must(minnorm.MergeShards(shards...)); !reflect.DeepEqual(got, want) {
			t.Errorf("%d shards gave %v, want %v", count, got, want)
		}
	}
}

func TestMergingNamesTheWrongShard(t *testing.T) {
	shard := func(i, trials int, seed uint64, study string) *minnorm.Simulation {
		return must(minnorm.SimulateShard(ctx, trials, seed, minnorm.Shard{Index: i, Count: 3, Study: study}, draws))
	}
	a, b, c := shard(0, 9, 1, "s"), shard(1, 9, 1, "s"), shard(2, 9, 1, "s")
	wantError(t, errorOf(minnorm.MergeShards(b)), minnorm.ErrArgument, "missing: shard 0, shard 2")
	wantError(t, errorOf(minnorm.MergeShards(a, b, c, b)), minnorm.ErrArgument, "shard 1 of 3 is repeated")
	for _, foreign := range []*minnorm.Simulation{shard(0, 8, 1, "s"), shard(0, 9, 2, "s"), shard(0, 9, 1, "t")} {
		wantError(t, errorOf(minnorm.MergeShards(foreign, b, c)), minnorm.ErrArgument, "shard 0 (shards[0]) is foreign")
	}
	wantError(t, errorOf(minnorm.MergeShards(a, nil)), minnorm.ErrArgument, "shards[1]")
	wantError(t, errorOf(minnorm.MergeShards()), minnorm.ErrArgument, "no shards")
	wantError(t, errorOf(minnorm.SimulateShard(ctx, 9, 1, minnorm.Shard{Index: 3, Count: 3}, draws)),
		minnorm.ErrArgument, "no shard 3 of 3")
}

func savedSimulation() []byte { return must(os.ReadFile("../../testdata/saved/Simulation.v1.json")) }

func TestSavedSimulationOpensWhole(t *testing.T) {
	var s minnorm.Simulation
	if err := json.Unmarshal(savedSimulation(), &s); err != nil {
		t.Fatal(err)
	}
	first, second := s.Trial(1), s.Trial(3)
	if s.Shard() != (minnorm.Shard{Index: 1, Count: 2, Study: `ψ = 3, "L1"`}) ||
		first["margin"] != 0.1 || !math.IsNaN(first["odd"]) ||
		second["margin"] != math.SmallestNonzeroFloat64 || !math.IsInf(second["odd"], -1) || s.Trial(2) != nil ||
		s.Seed() != math.MaxUint64 || s.Trials() != 4 {
		t.Errorf("loaded %+v", s)
	}
	if again := must(json.Marshal(s)); !bytes.Equal(again, bytes.TrimSpace(savedSimulation())) {
		t.Errorf("saved again as %s", again)
	}
	wantError(t, s.UnmarshalJSON(savedSimulation()), minnorm.ErrArgument, "zero value")
}

func TestDamagedSimulationsAreRefused(t *testing.T) {
	data := strings.TrimSpace(string(savedSimulation()))
	load := func(text string) error { return new(minnorm.Simulation).UnmarshalJSON([]byte(text)) }
	for i := range data {
		wantError(t, load(data[:i]), minnorm.ErrEncoding)
	}
	for says, edit := range map[string][2]string{
		"upgrade":     {`"version":1`, `"version":2`},
		"altered":     {`0.1`, `0.2`},
		"not shard 1": {`"trials":4`, `"trials":2000000000`},
		"not a saved": {`minnorm.`, ``},
		"null":        {`0.1`, `null`},
	} {
		wantError(t, load(strings.Replace(data, edit[0], edit[1], 1)), minnorm.ErrEncoding, says)
	}
}

func FuzzUnmarshalSimulation(f *testing.F) {
	f.Add(savedSimulation())
	f.Fuzz(func(t *testing.T, data []byte) {
		var s minnorm.Simulation
		if err := s.UnmarshalJSON(data); err != nil {
			wantError(t, err, minnorm.ErrEncoding)
			return
		}
		if !bytes.Equal(must(json.Marshal(reloaded(&s))), must(json.Marshal(s))) {
			t.Error("it is saved again differently")
		}
		if _, err := minnorm.MergeShards(&s); err != nil && !errors.Is(err, minnorm.ErrArgument) {
			t.Error(err)
		}
	})
}
