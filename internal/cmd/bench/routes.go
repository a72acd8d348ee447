package main

import (
	"fmt"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"

	"github.com/minnorm/minnorm"
)

// routes draws each solver's time against the rows, as far as it is worth waiting for.
func (b *bench) routes() {
	const file = "docs/routes.png"
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = "A Laplace fit to noisy points in the unit cube", "rows", "seconds"
	p.X.Scale, p.Y.Scale, p.Legend.Top, p.Legend.Left = plot.LogScale{}, plot.LogScale{}, true, true
	p.X.Tick.Marker, p.Y.Tick.Marker = plot.LogTicks{Prec: -1}, plot.LogTicks{Prec: -1}
	fmt.Println("| Solver | Rows | Time |\n|---|--:|--:|")
	for i, c := range []struct {
		solver minnorm.Solver
		most   int
	}{{minnorm.DirectSolver, 16_000}, {minnorm.IterativeSolver, 32_000}, {minnorm.MatrixFreeSolver, 64_000}} {
		var times plotter.XYs
		for n := 1000; n <= c.most; n *= 2 {
			results, _ := b.solved(ctx, cube(n, 3), 0, c.solver)
			times = append(times, plotter.XY{X: float64(n), Y: results[0].Seconds})
			fmt.Printf("| `%s` | %d | %s |\n", solverNames[c.solver], n, duration(results[0].Seconds))
		}
		line, points, err := plotter.NewLinePoints(times)
		check(err)
		line.Color, points.Color, points.Shape = plotutil.DarkColors[i], plotutil.DarkColors[i], plotutil.Shape(i)
		p.Add(line, points)
		p.Legend.Add(solverNames[c.solver], line, points)
	}
	check(p.Save(6*vg.Inch, 4*vg.Inch, file))
}
