package minnorm

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A Shard is the trials Index, Index + Count, Index + 2·Count and so on.
type Shard struct {
	Index, Count int // Index counts from 0
	// Study names the experiment. Put its settings here, and [MergeShards] will
	// refuse a shard that was run with others.
	Study string
}

// Shard says which of the trials these are. A whole simulation is shard 0 of 1.
func (s *Simulation) Shard() Shard { return s.shard }

// Seed returns the seed that the trials were run with.
func (s *Simulation) Seed() uint64 { return s.seed }

// Trials returns the number of trials in all shards together.
func (s *Simulation) Trials() int { return s.trials }

func (s *Simulation) check() error {
	switch {
	case s.trials <= 0:
		return fmt.Errorf("%w: trials is %d; it must be positive", ErrArgument, s.trials)
	case s.shard.Index < 0 || s.shard.Index >= s.shard.Count:
		return fmt.Errorf("%w: there is no shard %d of %d; Index runs from 0 to Count − 1", ErrArgument, s.shard.Index, s.shard.Count)
	case !utf8.ValidString(s.shard.Study):
		return fmt.Errorf("%w: Study %q is not UTF-8, so it could not be saved", ErrArgument, s.shard.Study)
	}
	return nil
}

// share counts the shard's trials.
func (s *Simulation) share() int {
	if s.shard.Index >= s.trials {
		return 0
	}
	return (s.trials-s.shard.Index-1)/s.shard.Count + 1
}

// number returns the trial at a place in the results.
func (s *Simulation) number(place int) int { return s.shard.Index + place*s.shard.Count }

// origin is what all shards of a run have in common.
func (s *Simulation) origin() string {
	return fmt.Sprintf("study %q with seed %d, and %d trials in %d shards", s.shard.Study, s.seed, s.trials, s.shard.Count)
}

// MergeShards returns the very result that one run gives, from all of its shards
// in any order. A shard that is missing, repeated or from another run gets
// [ErrArgument], and is named.
func MergeShards(shards ...*Simulation) (*Simulation, error) {
	if len(shards) == 0 {
		return nil, fmt.Errorf("%w: there are no shards to merge", ErrArgument)
	}
	// The run that most shards come from is taken to be the one meant.
	votes, meant := map[string]int{}, shards[0]
	for i, s := range shards {
		if s == nil || s.trials == 0 {
			return nil, fmt.Errorf("%w: shards[%d] is nil or a zero value", ErrArgument, i)
		}
		if votes[s.origin()]++; votes[s.origin()] > votes[meant.origin()] {
			meant = s
		}
	}
	byIndex, count := map[int]*Simulation{}, meant.shard.Count
	for i, s := range shards {
		if s.origin() != meant.origin() {
			return nil, fmt.Errorf("%w: shard %d (shards[%d]) is foreign: it is from %s, and the others from %s",
				ErrArgument, s.shard.Index, i, s.origin(), meant.origin())
		}
		if byIndex[s.shard.Index] != nil {
			return nil, fmt.Errorf("%w: shard %d of %d is repeated (shards[%d]); pass each once", ErrArgument, s.shard.Index, count, i)
		}
		byIndex[s.shard.Index] = s
	}
	if absent := count - len(byIndex); absent > 0 {
		const listed = 20
		var names []string
		for i := 0; len(names) < min(absent, listed); i++ {
			if byIndex[i] == nil {
				names = append(names, fmt.Sprint("shard ", i))
			}
		}
		return nil, fmt.Errorf("%w: %d of %d shards are missing: %s; run them again", ErrArgument, absent, count, strings.Join(names, ", "))
	}
	whole := &Simulation{meant.trials, meant.seed, Shard{Count: 1, Study: meant.shard.Study}, make([]map[string]float64, meant.trials)}
	for _, s := range shards {
		for place, values := range s.results {
			whole.results[s.number(place)] = values
		}
	}
	return whole, nil
}
