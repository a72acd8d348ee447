package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"os"
	"strconv"
)

// A chart is one figure: panels, one above another.
type chart []panel

type panel struct {
	title  string
	x, y   axis
	series []series
}

type axis struct {
	label string
	log   bool
}

// A series is a line, or simulated points with error bars.
type series struct {
	name         string
	simulated    bool
	colour, dash int
	points       []point
}

type point struct{ x, y, stdErr float64 }

// save writes the picture and its numbers, as path.png and path.csv.
func (c chart) save(path string) error {
	picture, err := c.png()
	if err != nil {
		return err
	}
	numbers, err := c.csv()
	if err != nil {
		return err
	}
	return errors.Join(writeWhole(path+".png", picture), writeWhole(path+".csv", numbers))
}

func (c chart) csv() ([]byte, error) {
	number := func(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }
	rows := [][]string{{"panel", "series", "x_label", "y_label", "x", "y", "std_err"}}
	for _, p := range c {
		for _, s := range p.series {
			for _, at := range s.points {
				stdErr := ""
				if s.simulated {
					stdErr = number(at.stdErr)
				}
				rows = append(rows, []string{p.title, s.name, p.x.label, p.y.label, number(at.x), number(at.y), stdErr})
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
