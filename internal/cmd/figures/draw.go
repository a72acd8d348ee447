package main

import (
	"bytes"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// colours are Okabe and Ito's, which colour-blind readers can tell apart.
var (
	colours = []color.RGBA{
		{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255},
		{204, 121, 167, 255}, {230, 159, 0, 255}, {0, 0, 0, 255},
	}
	glyphs = []draw.GlyphDrawer{
		draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{},
		draw.RingGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{},
	}
	dashes = [][]vg.Length{nil, {7, 3}, {1.5, 2.5}}
)

const (
	plotWidth, plotHeight = 5.6 * vg.Inch, 4.2 * vg.Inch
	margin                = 10
)

var canvases = map[string]func(width, height vg.Length) vg.CanvasWriterTo{
	"png": func(width, height vg.Length) vg.CanvasWriterTo {
		return vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(130))}
	},
	"svg": func(width, height vg.Length) vg.CanvasWriterTo { return vgsvg.New(width, height) },
	"pdf": func(width, height vg.Length) vg.CanvasWriterTo { return outlined{vgpdf.New(width, height)} },
}

// render stacks the panels, each with its legend beside it, where it hides nothing.
func (c chart) render(format string) ([]byte, error) {
	plots, legends := make([]*plot.Plot, len(c)), make([]plot.Legend, len(c))
	var legendWidth vg.Length
	for i, p := range c {
		var err error
		plots[i], legends[i], err = p.plot()
		if err != nil {
			return nil, err
		}
		legendWidth = max(legendWidth, legends[i].Rectangle(draw.Canvas{}).Size().X+2*margin)
	}
	image := canvases[format](plotWidth+legendWidth, plotHeight*vg.Length(len(c)))
	for i := range c {
		area := draw.Crop(draw.Tiles{Rows: len(c), Cols: 1}.At(draw.New(image), 0, i), margin, -margin, margin, -margin)
		plots[i].Draw(draw.Crop(area, 0, -legendWidth, 0, 0))
		legends[i].Draw(draw.Crop(area, plotWidth, 0, 0, -2*margin))
	}
	var data bytes.Buffer
	_, err := image.WriteTo(&data)
	return data.Bytes(), err
}

func (p panel) plot() (*plot.Plot, plot.Legend, error) {
	out, legend := plot.New(), plot.NewLegend()
	out.Title.Text, out.Title.Padding = p.title, 6
	legend.Top, legend.Left, legend.Padding, legend.ThumbnailWidth = true, true, 2, 26
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{230}, color.Gray{230}
	out.Add(grid)
	if p.backdrop != nil {
		out.Add(p.backdrop)
	}
	for i, s := range p.series {
		mark, err := s.addTo(out)
		if err != nil {
			return nil, legend, err
		}
		if name := p.legendName(s); i == 0 || name != p.legendName(p.series[i-1]) {
			legend.Add(name, mark)
		}
	}
	p.x.apply(&out.X)
	p.y.apply(&out.Y)
	return out, legend, nil
}

func (p panel) legendName(s series) string {
	if s.style == faint {
		return p.many
	}
	return s.name
}

func (s series) addTo(p *plot.Plot) (plot.Thumbnailer, error) {
	switch s.style {
	case line, faint:
		curve, err := plotter.NewLine(s)
		if err != nil {
			return nil, err
		}
		curve.Color, curve.Dashes, curve.Width = colours[s.colour], dashes[s.dash], 1.4
		if s.style == faint {
			curve.Color, curve.Width = color.Gray{Y: 170}, 0.7
		}
		p.Add(curve)
		return curve, nil
	case band:
		region, err := plotter.NewPolygon(s)
		if err != nil {
			return nil, err
		}
		hue, pale := colours[s.colour], func(v uint8) uint8 { return 255 - (255-v)/5 }
		region.Color, region.Width = color.RGBA{R: pale(hue.R), G: pale(hue.G), B: pale(hue.B), A: 255}, 0
		p.Add(region)
		return region, nil
	}
	dots, err := plotter.NewScatter(s)
	if err != nil {
		return nil, err
	}
	bars, err := plotter.NewYErrorBars(s)
	if err != nil {
		return nil, err
	}
	dots.Color, dots.Shape, bars.Color = colours[s.colour], glyphs[s.colour], colours[s.colour]
	if s.style == simulated {
		p.Add(bars)
	}
	p.Add(dots)
	return dots, nil
}

func (s series) Len() int                         { return len(s.points) }
func (s series) XY(i int) (x, y float64)          { return s.points[i].x, s.points[i].y }
func (s series) YError(i int) (low, high float64) { return s.points[i].stdErr, s.points[i].stdErr }

// apply leaves a little room round the data, which the axis already spans.
func (a axis) apply(to *plot.Axis) {
	const room = 0.03
	to.Label.Text, to.Padding = a.label, 0
	if a.log {
		factor := math.Pow(to.Max/to.Min, room)
		to.Min, to.Max = to.Min/factor, to.Max*factor
		to.Scale, to.Tick.Marker = plot.LogScale{}, plot.TickerFunc(logTicks)
		return
	}
	extra := room * (to.Max - to.Min)
	to.Min, to.Max, to.Tick.Marker = to.Min-extra, to.Max+extra, plot.TickerFunc(linearTicks)
	if a.fromZero {
		to.Min = 0
	}
}

// linearTicks gives four to nine labels, where the default gives three.
func linearTicks(low, high float64) (ticks []plot.Tick) {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/9)))
	for _, factor := range []float64{2, 2.5, 2} {
		if high-low > 9*step {
			step *= factor
		}
	}
	for i := int(math.Ceil(low / step)); float64(i)*step <= high; i++ {
		value := float64(i) * step
		ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'g', 6, 64)})
	}
	return ticks
}

// logTicks labels more than the powers of ten, which a short axis may not reach.
func logTicks(low, high float64) (ticks []plot.Tick) {
	decades := math.Log10(high / low)
	for power := math.Floor(math.Log10(low)); power <= math.Log10(high); power++ {
		for digit := 1.0; digit < 10; digit++ {
			tick := plot.Tick{Value: digit * math.Pow(10, power)}
			if digit == 1 || decades < 3.5 && (digit == 2 || digit == 5) || decades < 1 {
				tick.Label = strconv.FormatFloat(tick.Value, 'g', 6, 64)
			}
			if low <= tick.Value && tick.Value <= high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}
