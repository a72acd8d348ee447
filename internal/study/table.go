package study

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/minnorm/minnorm/internal/errs"
	"github.com/minnorm/minnorm/internal/input"
)

// Summary summarises the trials that returned a name.
func (r Results) Summary(name string) Summary { return Summarise(name, r.Values(name)) }

// names returns the sorted names of the values that the trials or the theory give at a point.
func (t Table) names(point int) []string {
	names := slices.AppendSeq(t.Points[point].Names(), maps.Keys(t.Theory[point]))
	slices.Sort(names)
	return slices.Compact(names)
}

// cells returns a header, and then a row for each point and name.
func (t Table) cells(text func(string) string, number func(float64) string) [][]string {
	header := append(t.Grid.Names(), "name", "mean", "stderr", "trials", "theory")
	for i, name := range header {
		header[i] = text(name)
	}
	rows := [][]string{header}
	for i, r := range t.Points {
		var place []string
		for point, axis := t.Grid.Point(i), 0; axis < len(t.Grid); axis++ {
			place = append(place, exactly(point[t.Grid[axis].Name]))
		}
		for _, name := range t.names(i) {
			s, theory := r.Summary(name), ""
			if predicted, ok := t.Theory[i][name]; ok {
				theory = number(predicted)
			}
			measured := []string{text(name), number(s.Mean), number(s.StdErr), strconv.Itoa(s.Trials), theory}
			rows = append(rows, slices.Concat(place, measured))
		}
	}
	return rows
}

// exactly formats v with all its digits. It drops the sign of +Inf, which a spreadsheet would read as the
// start of a formula.
func exactly(v float64) string { return strings.TrimPrefix(strconv.FormatFloat(v, 'g', -1, 64), "+") }

// WriteCSV puts an apostrophe before a name that a spreadsheet would take for a formula.
func (t Table) WriteCSV(w io.Writer) error {
	text := func(name string) string {
		if strings.IndexAny(name, "\t\r") == 0 || strings.IndexAny(strings.TrimSpace(name), "=+-@") == 0 {
			return "'" + name
		}
		return name
	}
	return csv.NewWriter(w).WriteAll(t.cells(text, exactly))
}

// String aligns the columns. It quotes a name that would break them.
func (t Table) String() string {
	text := func(name string) string {
		if strings.ContainsFunc(name, func(r rune) bool {
			return !unicode.IsPrint(r) || r == unicode.ReplacementChar
		}) {
			return strconv.Quote(name)
		}
		return name
	}
	var aligned, trimmed strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range t.cells(text, func(v float64) string { return fmt.Sprintf("%.5g", v) }) {
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	w.Flush()
	for line := range strings.Lines(aligned.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return strings.TrimSuffix(trimmed.String(), "\n")
}

// A Series mirrors minnorm.Series, which documents its fields.
type Series struct{ X, Y, StdErr []float64 }

func (s *Series) addIfFinite(x, y, stdErr float64) {
	if input.IsFinite(x) && input.IsFinite(y) && input.IsFinite(stdErr) {
		s.X, s.Y, s.StdErr = append(s.X, x), append(s.Y, y), append(s.StdErr, stdErr)
	}
}

// Series returns the simulated and the predicted values of name, along the one axis that is not fixed.
func (t Table) Series(name string, fixed map[string]float64) (simulated, theory Series, err error) {
	along, err := t.Grid.freeAxis(fixed)
	if err != nil {
		return simulated, theory, err
	}
	known := false
	for i, r := range t.Points {
		known = known || slices.Contains(t.names(i), name)
		point := t.Grid.Point(i)
		x := point[along]
		if delete(point, along); !maps.Equal(point, fixed) {
			continue
		}
		s := r.Summary(name)
		simulated.addIfFinite(x, s.Mean, s.StdErr)
		if predicted, ok := t.Theory[i][name]; ok {
			theory.addIfFinite(x, predicted, 0)
		}
	}
	if !known {
		err = fmt.Errorf("%w: neither Trial nor Theory returned %q; at the first point they returned %q",
			errs.ErrArgument, name, t.names(0))
	}
	return simulated, theory, err
}

func (g Grid) freeAxis(fixed map[string]float64) (string, error) {
	for _, name := range slices.Sorted(maps.Keys(fixed)) {
		at := slices.Index(g.Names(), name)
		if at < 0 || !slices.Contains(g[at].Values, fixed[name]) {
			return "", fmt.Errorf("%w: no point has %s = %v; use a name and a value from the sweep's Axes",
				errs.ErrArgument, name, fixed[name])
		}
	}
	free := slices.DeleteFunc(g.Names(), func(name string) bool { _, ok := fixed[name]; return ok })
	if len(free) != 1 {
		return "", fmt.Errorf("%w: the axes %q are not fixed, but a series varies along exactly one; "+
			"give a fixed value for every axis but one", errs.ErrArgument, free)
	}
	return free[0], nil
}

// CheckWithin tests every prediction. The Bonferroni correction divides the probability of a false rejection
// among them. A pass needs no correction, because it requires every prediction to pass.
func (t Table) CheckWithin(tol float64) error {
	predictions := 0
	for _, theory := range t.Theory {
		predictions += len(theory)
	}
	if predictions == 0 {
		return fmt.Errorf("%w: the sweep has no prediction to check; set its Theory", errs.ErrArgument)
	}
	var failed, undecided []string
	for i, theory := range t.Theory {
		for _, name := range slices.Sorted(maps.Keys(theory)) {
			verdict := fmt.Errorf("%s: the prediction is %v; leave it out of Theory there", name, theory[name])
			if input.IsFinite(theory[name]) {
				c := within(theory[name], tol)
				c.falseAlarm /= float64(predictions)
				verdict = t.Points[i].Summary(name).confirm(c)
			}
			if open, ok := verdict.(*inconclusive); ok {
				undecided = append(undecided, fmt.Sprintf("inconclusive at %s: %s", t.Grid.describe(i), open.reason()))
			} else if verdict != nil {
				failed = append(failed, fmt.Sprintf("failed at %s: %v", t.Grid.describe(i), verdict))
			}
		}
	}
	lines := strings.Join(append(failed, undecided...), "\n")
	switch {
	case len(failed) > 0:
		return fmt.Errorf("minnorm: %d of %d predictions failed, and %d are undecided:\n%s",
			len(failed), predictions, len(undecided), lines)
	case len(undecided) > 0:
		return fmt.Errorf("%w: %d of %d predictions are undecided:\n%s",
			errs.ErrInconclusive, len(undecided), predictions, lines)
	}
	return nil
}
