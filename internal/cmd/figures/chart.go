package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/plot/plotter"
)

// A chart is one figure: panels, one above another.
type chart []panel

type panel struct {
	title    string
	note     string // printed above its table
	many     string // names the faint lines
	x, y     axis
	series   []series
	backdrop *plotter.Image // drawn under the series, if it is set
	err      error          // the first from a formula
}

type axis struct {
	label         string
	log, fromZero bool
}

type series struct {
	name         string
	style        style
	colour, dash int
	points       []point
}

type style int

const (
	line      style = iota
	simulated       // points with error bars
	marked          // points of theory, or of data
	faint           // one of many lines, which share a place in the legend
	band            // the outline of a shaded region, which hides the series before it
)

// A point has a standard error, and theory to compare with, if it is simulated.
type point struct{ x, y, stdErr, theory float64 }

// printTable prints theory beside each simulated point.
func (c chart) printTable(to io.Writer) error {
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, p := range c {
		heading := fmt.Sprintf("%s\n\t%s\ttheory\tsimulation\tstd. error\t\n",
			strings.TrimSpace(p.title+"\n"+p.note), p.x.label)
		for _, s := range p.series {
			for i := 0; i < len(s.points) && s.style == simulated; i++ {
				at := s.points[i]
				fmt.Fprintf(table, "%s%s\t%.6g\t%.4f\t%.4f\t%.4f\t\n",
					heading, s.name, at.x, at.theory, at.y, at.stdErr)
				heading = ""
			}
		}
	}
	return table.Flush()
}

// failure returns the errors of the panels' formulas.
func (c chart) failure() (err error) {
	for _, p := range c {
		err = errors.Join(err, p.err)
	}
	return err
}

// save writes the picture in each format, and its numbers as path.csv.
func (c chart) save(path string, formats []string) error {
	for _, format := range formats {
		picture, err := c.render(format)
		if err != nil {
			return err
		}
		if err := writeWhole(path+"."+format, picture); err != nil {
			return err
		}
	}
	numbers, err := c.csv()
	if err != nil {
		return err
	}
	return writeWhole(path+".csv", numbers)
}

func (c chart) csv() ([]byte, error) {
	number := func(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }
	rows := [][]string{{"panel", "series", "x_label", "y_label", "x", "y", "std_err", "theory"}}
	for _, p := range c {
		for _, s := range p.series {
			for _, at := range s.points {
				var stdErr, theory string
				if s.style == simulated {
					stdErr, theory = number(at.stdErr), number(at.theory)
				}
				rows = append(rows,
					[]string{p.title, s.name, p.x.label, p.y.label, number(at.x), number(at.y), stdErr, theory})
			}
		}
	}
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(rows)
	return text.Bytes(), err
}

// writeWhole never leaves part of a file under its name.
func writeWhole(path string, data []byte) error {
	partial := path + ".partial"
	defer os.Remove(partial)
	if err := os.WriteFile(partial, data, 0o666); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
