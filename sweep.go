package minnorm

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
	"github.com/minnorm/minnorm/internal/saved"
	"github.com/minnorm/minnorm/internal/study"
)

// An Axis is a setting that a [Sweep] varies. Its values must differ from each other, and none may be NaN.
type Axis struct {
	Name   string
	Values []float64
}

// A Point has a value of each axis, under that axis's name.
type Point map[string]float64

// A Sweep is a simulation at each point of a grid of settings, with a prediction beside it.
//
// A trial's random stream depends only on Seed, the point's values and the trial's number. So adding
// points or trials changes no earlier result, and the points' errors are independent.
type Sweep struct {
	// Axes span the grid. The points are their product, with the last axis changing fastest.
	// Without axes there is one point.
	Axes []Axis
	// Trial runs the experiment once at a point, under the rules of a [Trial].
	Trial func(ctx context.Context, p Point, rng *rand.Rand) (map[string]float64, error)
	// Theory, if set, predicts the means at a point, under the names that Trial uses. It may leave a name out.
	// It is called for one point at a time, before any trial.
	Theory func(p Point) (map[string]float64, error)
	// Trials is the number of trials at each point, in all shards together.
	Trials int
	Seed   uint64
	// Journal, if set, is a folder in which trials are kept as they end. After a cancellation, an error or
	// a crash, Run does only the trials that are missing, and gives the same result to the bit.
	//
	// A journal of another Seed, other axis names or another Shard.Study gets [ErrArgument], and is left as it is.
	// The journal cannot see inside Trial, so change Shard.Study and the folder when you change the experiment.
	Journal string
	// Shard is this process's share of the trials at each point. A Count of 0 means all trials. Shards may
	// share one Journal at the same time. Running all trials on it then merges them, and finishes what is missing.
	Shard Shard
}

// Run runs the trials of all points side by side, and shares out workers and memory as [Simulate] does.
// If a trial fails, the error names its point and wraps a [*TrialError], whose Seed is that point's own.
func (s Sweep) Run(ctx context.Context) (*SweepResult, error) {
	if s.Trial == nil {
		return nil, fmt.Errorf("%w: the sweep's Trial is nil; set it to the experiment", ErrArgument)
	}
	sweep := study.Sweep{Plan: study.Plan{Trials: s.Trials, Seed: s.Seed, Shard: study.Shard(s.Shard)}}
	if s.Shard.Count == 0 && s.Shard.Index == 0 {
		sweep.Plan.Shard.Count = 1
	}
	for _, axis := range s.Axes {
		sweep.Grid = append(sweep.Grid, study.Axis{Name: axis.Name, Values: slices.Clone(axis.Values)})
	}
	sweep.Trial = func(ctx context.Context, p map[string]float64, seed uint64, i int) (map[string]float64, error) {
		return ReplayTrial(ctx, seed, i, func(ctx context.Context, rng *rand.Rand) (map[string]float64, error) {
			return s.Trial(ctx, p, rng)
		})
	}
	if s.Theory != nil {
		sweep.Theory = func(p map[string]float64) (map[string]float64, error) { return s.Theory(p) }
	}
	if s.Journal != "" {
		sweep.Journal = saved.NewJournal(s.Journal, sweep.Plan, sweep.Grid.Names())
	}
	table, err := sweep.Run(ctx)
	return input.OrNil(&SweepResult{table: table}, err)
}

// A SweepResult is what a [Sweep] found, or one shard of it. To keep one, give the sweep a Journal.
type SweepResult struct{ table study.Table }

// Points returns the points, in the order by which the other methods number them.
func (r *SweepResult) Points() []Point {
	points := make([]Point, len(r.table.Points))
	for i := range points {
		points[i] = r.table.Grid.Point(i)
	}
	return points
}

// Simulation returns the trials at a point. It has none if the point is out of range.
func (r *SweepResult) Simulation(point int) *Simulation {
	if point < 0 || point >= len(r.table.Points) {
		return new(Simulation)
	}
	return &Simulation{results: r.table.Points[point]}
}

// Estimate summarises the trials that returned name at a point.
func (r *SweepResult) Estimate(point int, name string) Estimate {
	return r.Simulation(point).Estimate(name)
}

// CheckWithin is nil only if [Estimate.CheckWithin] confirms every prediction of Theory, at every point.
// Otherwise the error has a line for each prediction that failed or is undecided, which names its point.
// It is [ErrInconclusive] only if none failed.
//
// The more predictions there are, the more it takes to refute one. So a true theory is refuted one time in a
// thousand for the sweep as a whole.
func (r *SweepResult) CheckWithin(tol float64) error {
	if err := input.NonNegative("tol", tol); err != nil {
		return err
	}
	return r.table.CheckWithin(tol)
}

// String returns an aligned table with the columns of [SweepResult.WriteCSV], to five digits.
func (r *SweepResult) String() string { return r.table.String() }

// WriteCSV writes a header, and then a row for each point and name. The columns are the axes, and then name,
// mean, stderr, trials and theory, which is empty without a prediction. Numbers are exact. A name that a
// spreadsheet would run as a formula, such as one that starts with =, gets an apostrophe before it.
func (r *SweepResult) WriteCSV(w io.Writer) error {
	if w == nil {
		return fmt.Errorf("%w: w is nil; pass a file or a buffer", ErrArgument)
	}
	return r.table.WriteCSV(w)
}

// Series returns the means of a name along one axis, and their predictions. The other axes take their values
// from fixed, which is nil for a sweep of one axis. Points that cannot be drawn are left out: those with fewer
// than two trials, and those with a number that is not finite.
func (r *SweepResult) Series(name string, fixed Point) (simulated, theory Series, err error) {
	if r.table.Points == nil {
		return simulated, theory, errs.ErrZeroValue
	}
	means, predictions, err := r.table.Series(name, fixed)
	return Series(means), Series(predictions), err
}

// A Series is points with error bars. The package gonum.org/v1/plot/plotter takes it as it is, in
// NewScatter, NewLine and NewYErrorBars.
type Series struct{ X, Y, StdErr []float64 }

// Len returns the number of points.
func (s Series) Len() int { return len(s.X) }

// XY returns point i.
func (s Series) XY(i int) (x, y float64) { return s.X[i], s.Y[i] }

// YError returns how far the bar of point i reaches down and up, which is one standard error each way.
func (s Series) YError(i int) (down, up float64) { return s.StdErr[i], s.StdErr[i] }
