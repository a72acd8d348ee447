package main

import (
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// outlined draws text as shapes. The PDF canvas has no Greek, and papers may lack our font.
type outlined struct{ vg.CanvasWriterTo }

func (c outlined) FillString(face font.Face, at vg.Point, text string) {
	var (
		buffer sfnt.Buffer
		path   vg.Path
	)
	em := fixed.I(int(face.Face.UnitsPerEm()))
	unit := face.Font.Size / vg.Length(em)
	for i, letter := range text {
		origin := at.X + face.Width(text[:i])
		index, _ := face.Face.GlyphIndex(&buffer, letter) // on failure, the font's own box
		segments, _ := face.Face.LoadGlyph(&buffer, index, em, nil)
		var last vg.Point
		for _, s := range segments {
			point := func(k int) vg.Point {
				return vg.Point{X: origin + unit*vg.Length(s.Args[k].X), Y: at.Y - unit*vg.Length(s.Args[k].Y)}
			}
			switch s.Op {
			case sfnt.SegmentOpMoveTo:
				last = point(0)
				path.Move(last)
			case sfnt.SegmentOpLineTo:
				last = point(0)
				path.Line(last)
			case sfnt.SegmentOpQuadTo: // as a cubic, which is all that PDF has
				pull := point(0).Scale(2.0 / 3)
				path.CubeTo(last.Scale(1.0/3).Add(pull), point(1).Scale(1.0/3).Add(pull), point(1))
				last = point(1)
			case sfnt.SegmentOpCubeTo:
				last = point(2)
				path.CubeTo(point(0), point(1), last)
			}
		}
	}
	c.Fill(path)
}
