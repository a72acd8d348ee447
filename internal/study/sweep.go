package study

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/minnorm/minnorm/internal/par"
)

// A Sweep runs the trials of a plan at each point of a grid.
type Sweep struct {
	Grid Grid
	Plan Plan
	// Trial runs trial i of a seed, and returns a map that it does not keep.
	Trial   func(ctx context.Context, point map[string]float64, seed uint64, i int) (map[string]float64, error)
	Theory  func(point map[string]float64) (map[string]float64, error) // may be nil
	Journal Journal                                                    // may be nil
}

// A Record is one finished trial.
type Record struct {
	Point  map[string]float64
	Trial  int
	Values map[string]float64
}

// A Journal keeps finished trials from one run to the next.
type Journal interface {
	// Read visits the records of earlier runs.
	Read(ctx context.Context, visit func(Record)) error
	// Begin comes before any call to Keep, and End after the last. Keep is called concurrently.
	Begin() error
	Keep(Record) error
	End() error
}

// A Table is what a sweep found at each of its points.
type Table struct {
	Grid   Grid
	Points []Results
	Theory []map[string]float64
}

// A slot is the place of a trial in a table.
type slot struct{ point, row int }

// Run runs the trials that the journal lacks.
func (s Sweep) Run(ctx context.Context) (t Table, err error) {
	if err := cmp.Or(s.Plan.Check(), s.Grid.check()); err != nil {
		return t, err
	}
	points := s.Grid.size()
	work := fmt.Sprintf("a sweep of %d trials at each of %.0f points", s.Plan.Share(), points)
	if err := par.Claim(ctx, work, trialBytes*points*(2+float64(s.Plan.Share()))); err != nil {
		return t, err
	}
	if t, err = s.emptyTable(ctx, int(points)); err != nil {
		return t, err
	}
	if s.Journal != nil {
		if err := s.Journal.Read(ctx, s.restorer(t)); err != nil {
			return t, err
		}
	}
	missing := t.missing()
	if s.Journal != nil && len(missing) > 0 {
		if err := s.Journal.Begin(); err != nil {
			return t, err
		}
		defer func() { err = cmp.Or(err, s.Journal.End()) }()
	}
	return t, s.fill(ctx, t, missing)
}

// emptyTable returns a table with the predictions and no trials. The predictions are computed first, so that
// an error in Theory is found before any trial runs.
func (s Sweep) emptyTable(ctx context.Context, points int) (Table, error) {
	t := Table{Grid: s.Grid, Points: make([]Results, points), Theory: make([]map[string]float64, points)}
	for i := range points {
		if err := ctx.Err(); err != nil {
			return t, err
		}
		t.Points[i] = Results{Plan: s.Plan, Rows: make([]map[string]float64, s.Plan.Share())}
		t.Points[i].Seed = pointSeed(s.Plan.Seed, s.Grid.Point(i))
		if s.Theory != nil {
			predicted, err := s.Theory(s.Grid.Point(i))
			if err != nil {
				return t, fmt.Errorf("minnorm: Theory failed at %s: %w", s.Grid.describe(i), err)
			}
			t.Theory[i] = maps.Clone(predicted)
			par.Report(ctx, "theory", i+1, points)
		}
	}
	return t, nil
}

// restorer returns a function that puts a record in the table, if it is of these points and this shard.
func (s Sweep) restorer(t Table) func(Record) {
	bySeed := map[uint64]Results{}
	for _, r := range t.Points {
		bySeed[r.Seed] = r
	}
	return func(record Record) {
		r, ok := bySeed[pointSeed(s.Plan.Seed, record.Point)]
		if ok && r.holds(record.Trial) && r.Rows[record.Trial/r.Shard.Count] == nil {
			r.Rows[record.Trial/r.Shard.Count] = record.Values
		}
	}
}

// missing lists every point's first trial before any point's second, so that a point at which trials
// fail is found early.
func (t Table) missing() (slots []slot) {
	for row := range t.Points[0].Rows {
		for point, r := range t.Points {
			if r.Rows[row] == nil {
				slots = append(slots, slot{point: point, row: row})
			}
		}
	}
	return slots
}

func (s Sweep) fill(ctx context.Context, t Table, missing []slot) error {
	run := func(ctx context.Context, task int) (map[string]float64, error) {
		at := missing[task]
		values, err := s.Trial(ctx, s.Grid.Point(at.point), t.Points[at.point].Seed, s.Plan.number(at.row))
		if err != nil {
			return nil, fmt.Errorf("at %s: %w", s.Grid.describe(at.point), err)
		}
		return values, nil
	}
	return sideBySide(ctx, len(missing), run, func(task int, values map[string]float64) error {
		at := missing[task]
		t.Points[at.point].Rows[at.row] = values
		if s.Journal == nil {
			return nil
		}
		return s.Journal.Keep(Record{Point: s.Grid.Point(at.point), Trial: s.Plan.number(at.row), Values: values})
	})
}
