package main

import (
	"fmt"
	"image/color"
	"os"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/minnorm/minnorm"
)

// routes draws each solver's time against the rows, as far as it is worth waiting for.
func (b *bench) routes() {
	const file = "docs/routes.png"
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "A Laplace fit to noisy points in the unit cube", "rows", "seconds"
	p.X.Scale, p.Y.Scale, p.Legend.Top, p.Legend.Left = plot.LogScale{}, plot.LogScale{}, true, true
	p.X.Tick.Marker, p.Y.Tick.Marker = plot.LogTicks{Prec: -1}, plot.LogTicks{Prec: -1}
	p.Add(plotter.NewGrid())
	fmt.Println("| Solver | Rows | Time |\n|---|--:|--:|")
	for i, c := range []struct {
		solver minnorm.Solver
		most   int
		colour color.RGBA // from Okabe and Ito's palette, which colour-blind readers can tell apart
	}{
		{minnorm.DirectSolver, 16_000, color.RGBA{A: 255}},
		{minnorm.IterativeSolver, 32_000, color.RGBA{R: 230, G: 159, A: 255}},
		{minnorm.MatrixFreeSolver, 128_000, color.RGBA{G: 114, B: 178, A: 255}},
	} {
		var times plotter.XYs
		for n := 1000; n <= c.most; n *= 2 {
			results, _ := b.solved(ctx, cube(n, 3), 0, c.solver)
			times = append(times, plotter.XY{X: float64(n), Y: results[0].Seconds})
			fmt.Printf("| `%s` | %d | %s |\n", solverNames[c.solver], n, duration(results[0].Seconds))
		}
		line, points, err := plotter.NewLinePoints(times)
		check(err)
		line.Color, points.Color, points.Shape = c.colour, c.colour, plotutil.Shape(i)
		line.Width, line.Dashes, points.Radius = 1.4, plotutil.Dashes(i), 3
		p.Add(line, points)
		p.Legend.Add(solverNames[c.solver], line, points)
	}
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = p.X.Min/1.3, p.X.Max*1.6, p.Y.Min/1.5, p.Y.Max*1.5
	p.Legend.XOffs, p.Legend.Padding, p.Title.Padding = 10, 3, 6
	const margin = 10
	canvas := vgimg.NewWith(vgimg.UseWH(6*vg.Inch, 4*vg.Inch), vgimg.UseDPI(130))
	p.Draw(draw.Crop(draw.New(canvas), margin, -margin, margin, -margin))
	out := must(os.Create(file))
	must(vgimg.PngCanvas{Canvas: canvas}.WriteTo(out))
	check(out.Close())
}
