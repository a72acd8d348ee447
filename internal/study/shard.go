package study

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/minnorm/minnorm/internal/errs"
)

// A Shard is the trials Index, Index + Count, Index + 2·Count and so on.
type Shard struct {
	Index, Count int
	Study        string
}

// A Plan says which trials to run.
type Plan struct {
	Trials int // in all shards
	Seed   uint64
	Shard  Shard
}

// Check checks a caller's plan.
func (p Plan) Check() error {
	switch {
	case p.Trials <= 0:
		return fmt.Errorf("%w: trials is %d; it must be positive", errs.ErrArgument, p.Trials)
	case p.Shard.Index < 0 || p.Shard.Index >= p.Shard.Count:
		return fmt.Errorf("%w: there is no shard %d of %d; Index runs from 0 to Count − 1",
			errs.ErrArgument, p.Shard.Index, p.Shard.Count)
	case !utf8.ValidString(p.Shard.Study):
		return fmt.Errorf("%w: Study %q is not UTF-8, so it could not be saved", errs.ErrArgument, p.Shard.Study)
	}
	return nil
}

// Share returns the number of trials in the shard.
func (p Plan) Share() int {
	if p.Shard.Index >= p.Trials {
		return 0
	}
	return (p.Trials-p.Shard.Index-1)/p.Shard.Count + 1
}

// holds reports whether trial i is one of the shard's.
func (p Plan) holds(i int) bool { return 0 <= i && i < p.Trials && i%p.Shard.Count == p.Shard.Index }

// number returns the number of the trial at an index in the shard's results.
func (p Plan) number(place int) int { return p.Shard.Index + place*p.Shard.Count }

// Origin describes the run. All shards of one run have the same Origin.
func (p Plan) Origin() string {
	return fmt.Sprintf("study %q with seed %d, and %d trials in %d shards",
		p.Shard.Study, p.Seed, p.Trials, p.Shard.Count)
}

// Merge returns the results of one run, from all of its shards in any order.
func Merge(shards []Results) (Results, error) {
	meant := commonest(shards)
	if err := meant.checkComplete(shards); err != nil {
		return Results{}, err
	}
	whole := Results{Plan: meant, Rows: make([]map[string]float64, meant.Trials)}
	whole.Shard.Index, whole.Shard.Count = 0, 1
	for _, s := range shards {
		for place, values := range s.Rows {
			whole.Rows[s.number(place)] = values
		}
	}
	return whole, nil
}

// commonest returns the plan of the run that most shards come from, which is assumed to be the intended one.
func commonest(shards []Results) Plan {
	votes, meant := map[string]int{}, shards[0].Plan
	for _, s := range shards {
		votes[s.Origin()]++
		if votes[s.Origin()] > votes[meant.Origin()] {
			meant = s.Plan
		}
	}
	return meant
}

// checkComplete returns an error if a shard is from another run, is repeated or is missing.
func (p Plan) checkComplete(shards []Results) error {
	seen, count := map[int]bool{}, p.Shard.Count
	for i, s := range shards {
		if s.Origin() != p.Origin() {
			return fmt.Errorf("%w: shard %d (shards[%d]) is foreign: it is from %s, and the others from %s",
				errs.ErrArgument, s.Shard.Index, i, s.Origin(), p.Origin())
		}
		if seen[s.Shard.Index] {
			return fmt.Errorf("%w: shard %d of %d is repeated (shards[%d]); pass each once",
				errs.ErrArgument, s.Shard.Index, count, i)
		}
		seen[s.Shard.Index] = true
	}
	absent := count - len(seen)
	if absent == 0 {
		return nil
	}
	const listed = 20
	var names []string
	for i := 0; len(names) < min(absent, listed); i++ {
		if !seen[i] {
			names = append(names, fmt.Sprint("shard ", i))
		}
	}
	return fmt.Errorf("%w: %d of %d shards are missing: %s; run them again",
		errs.ErrArgument, absent, count, strings.Join(names, ", "))
}
