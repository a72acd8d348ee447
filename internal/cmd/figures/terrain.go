package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/plot/plotter"

	"github.com/minnorm/minnorm"
	"github.com/minnorm/minnorm/internal/cmd/terrain"
)

// The section runs along this row of the grid, between these columns.
const sectionRow, sectionStart, sectionEnd = 200, 150, 210

// terrain is a surface fitted to half of a real elevation model, and a section through it.
func (s *study) terrain(ctx context.Context) (chart, error) {
	grid, err := terrain.Load(s.testdata)
	if err != nil {
		return nil, err
	}
	train, test := grid.Split()
	sites, heights := grid.Survey(train)
	model, err := minnorm.NewAdaptiveRegressor(s.progress.byStage(ctx), sites, heights, nil)
	if err != nil {
		return nil, err
	}
	relief, reliefErr := reliefPanel(ctx, model, grid)
	relief.title = fmt.Sprintf("The Jacksboro fault, from %d heights: shaded by the fit's gradient", len(train))
	section, sectionErr := sectionPanel(ctx, model, grid, test)
	return chart{relief, section}, errors.Join(reliefErr, sectionErr)
}

// reliefPanel lights the fitted surface from the north-west.
func reliefPanel(ctx context.Context, model *minnorm.AdaptiveRegressor, grid terrain.Grid) (panel, error) {
	rows, cols := grid.Dims()
	sites, _ := grid.Survey(consecutive(0, rows*cols))
	slopes, err := model.Gradient(ctx, sites, 0)
	if err != nil {
		return panel{}, err
	}
	shading := image.NewGray(image.Rect(0, 0, cols, rows))
	for cell := range rows * cols {
		east, north := slopes.At(cell, 0), slopes.At(cell, 1)
		light := (east - north + math.Sqrt2) / 2 / math.Sqrt(1+east*east+north*north)
		shading.SetGray(cell%cols, cell/cols, color.Gray{Y: uint8(255 * max(light, 0))})
	}
	p := panel{
		x: axis{label: "kilometres east"}, y: axis{label: "kilometres north"},
		backdrop: plotter.NewImage(shading, 0, 0, kilometresEast(cols), float64(rows)*terrain.NorthStep/1000),
	}
	north := float64(rows-sectionRow) * terrain.NorthStep / 1000
	ends := []float64{kilometresEast(sectionStart), kilometresEast(sectionEnd)}
	p.addLine(series{name: "the section below", colour: 1}, ends, constant(north))
	return p, nil
}

// sectionPanel shows the intervals along a line, beside the heights that the fit has and has not seen.
func sectionPanel(ctx context.Context, model *minnorm.AdaptiveRegressor, grid terrain.Grid, test []int) (panel, error) {
	_, cols := grid.Dims()
	cells := consecutive(sectionRow*cols+sectionStart, sectionEnd-sectionStart+1)
	sites, heights := grid.Survey(cells)
	low, high, err := model.Interval(ctx, sites, 0.9)
	if err != nil {
		return panel{}, err
	}
	var places []float64
	seen := series{name: "heights that were fitted", style: marked, colour: 5}
	unseen := series{name: "heights held out", style: marked, colour: 1}
	for i, cell := range cells {
		places = append(places, kilometresEast(sectionStart+i))
		if at := (point{x: places[i], y: heights.AtVec(i)}); slices.Contains(test, cell) {
			unseen.points = append(unseen.points, at)
		} else {
			seen.points = append(seen.points, at)
		}
	}
	along := func(ends *mat.Dense) formula {
		return func(east float64) (float64, error) { return ends.At(slices.Index(places, east), 0), nil }
	}
	p := panel{title: "A section", x: axis{label: "kilometres east"}, y: axis{label: "height in metres"}}
	p.addBand(series{name: "90% interval"}, places, along(low), along(high))
	p.series = append(p.series, seen, unseen)
	return p, nil
}

func kilometresEast(column int) float64 { return float64(column) * terrain.EastStep / 1000 }

func consecutive(first, count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}
