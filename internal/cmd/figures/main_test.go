package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/plot/plotter"

	"github.com/minnorm/minnorm"
)

func newStudy(t *testing.T) (*study, *strings.Builder) {
	report := new(strings.Builder)
	return &study{
		out: t.TempDir(), mnist: "../../../testdata/mnist", testdata: "../../../testdata",
		formats: []string{"png"}, seed: 1, report: report, progress: &bar{},
	}, report
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestFiguresAndTheirNumbers(t *testing.T) {
	if testing.Short() {
		t.Skip("figures are slow without assembly")
	}
	s, report := newStudy(t)
	if err := s.run(t.Context(), must(choose("1, Margin"))); err != nil {
		t.Fatal(err)
	}
	// NumPy's values for the digits 4 and 9.
	want := "204 0.2038 (9) 0.2042 (9) 0.2086 (9) 0.2629 (13)"
	if !strings.Contains(strings.Join(strings.Fields(report.String()), " "), want) {
		t.Errorf("the table lacks %q:\n%s", want, report)
	}
	read := func(name string) *bytes.Reader { return bytes.NewReader(must(os.ReadFile(filepath.Join(s.out, name)))) }
	must(png.Decode(read("mnist.png")))
	simulated := 0
	for _, row := range must(csv.NewReader(read("margin.csv")).ReadAll())[1:] {
		number := func(column int) float64 { return must(strconv.ParseFloat(row[column], 64)) }
		if row[6] != "" {
			if simulated++; math.Abs(number(5)-number(7)) > 5*number(6) {
				t.Errorf("theory and simulation differ in %q", row)
			}
		}
	}
	if simulated == 0 {
		t.Error("no point is simulated")
	}
}

func TestFormatsForPapers(t *testing.T) {
	s, _ := newStudy(t)
	s.formats = must(chooseFormats("SVG, pdf"))
	if err := s.run(t.Context(), must(choose("spline"))); err != nil {
		t.Fatal(err)
	}
	for name, start := range map[string]string{"spline.svg": "<?xml", "spline.pdf": "%PDF", "spline.csv": "panel,"} {
		if !bytes.HasPrefix(must(os.ReadFile(filepath.Join(s.out, name))), []byte(start)) {
			t.Errorf("%s does not start with %s", name, start)
		}
	}
	if _, err := chooseFormats("png,eps"); err == nil || !strings.Contains(err.Error(), `"eps"`) {
		t.Errorf("got %v", err)
	}
}

func TestAllOfTheSample(t *testing.T) {
	if testing.Short() {
		t.Skip("2,000 images are slow without assembly")
	}
	s, report := newStudy(t)
	// NumPy's count.
	if err := s.interpolateAll(t.Context()); err != nil || !strings.Contains(report.String(), "67 of 1000") {
		t.Errorf("got %v, and:\n%s", err, report)
	}
}

// cancelling stands for a terminal at which Ctrl-C follows the first progress.
type cancelling context.CancelFunc

func (cancel cancelling) Write(line []byte) (int, error) {
	cancel()
	return len(line), nil
}

func TestInterruptionLeavesNoFile(t *testing.T) {
	for _, f := range figures {
		s, _ := newStudy(t)
		ctx, cancel := context.WithCancel(t.Context())
		s.progress.terminal = cancelling(cancel)
		if err := s.run(ctx, []figure{f}); !errors.Is(err, context.Canceled) || len(must(os.ReadDir(s.out))) > 0 {
			t.Errorf("%s returned %v, and left %v", f.name, err, must(os.ReadDir(s.out)))
		}
	}
}

func TestUnknownFiguresAreNamed(t *testing.T) {
	for _, word := range []string{"0", "99", "margins", ""} {
		if _, err := choose("2," + word); err == nil || !strings.Contains(err.Error(), strconv.Quote(word)) {
			t.Errorf("%q got %v", word, err)
		}
	}
}

func TestPlotTakesASeriesAsItIs(t *testing.T) {
	s := minnorm.Series{X: []float64{1, 2}, Y: []float64{5, 7}, StdErr: []float64{0.5, 1}}
	must(plotter.NewScatter(s))
	if _, _, low, high := must(plotter.NewYErrorBars(s)).DataRange(); low != 4.5 || high != 8 {
		t.Errorf("the bars reach from %v to %v", low, high)
	}
}
