package main

import (
	"image"
	"image/color"
	imagedraw "image/draw"
	"image/png"
	"io"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

var (
	sans    = font.Font{Typeface: "Liberation", Variant: "Sans"}
	colours = [...]color.RGBA{
		ours:   {R: 0x00, G: 0x7d, B: 0x9c, A: 0xff},
		byHand: {R: 0xe0, G: 0x8e, B: 0x0b, A: 0xff},
		theirs: {R: 0x88, G: 0x88, B: 0x88, A: 0xff},
	}
)

// drawChart writes a PNG with a panel for each race, all on one logarithmic scale.
func drawChart(w io.Writer, races []race) error {
	const width, height, heading = 820, 230, 42 // in points
	least, most := math.Inf(1), 0.0
	for _, r := range races {
		for _, e := range r.entries {
			least, most = min(least, e.microseconds), max(most, e.microseconds)
		}
	}
	var panels []*plot.Plot
	for i, r := range races {
		p, err := panel(r, min(least/2, 1), most*30, i == 0) // with room for the labels
		if err != nil {
			return err
		}
		panels = append(panels, p)
	}

	canvas := vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(126))
	page := draw.New(canvas)
	style := text.Style{Color: color.Black, Font: font.From(sans, 12), YAlign: text.YTop, Handler: plot.DefaultTextHandler}
	page.FillText(style, vg.Point{X: 8, Y: height - 6}, "Value plus gradient, in microseconds. Less is better; the scale is logarithmic.")
	tiles := draw.Tiles{Rows: 1, Cols: len(panels), PadX: 12, PadTop: heading, PadLeft: 8, PadRight: 8, PadBottom: 6}
	for i, c := range plot.Align([][]*plot.Plot{panels}, tiles, page)[0] {
		panels[i].Draw(c)
		page.FillText(style, vg.Point{X: panels[i].DataCanvas(c).Min.X, Y: height - 28}, races[i].problem)
	}
	small := image.NewPaletted(canvas.Image().Bounds(), tints())
	imagedraw.Draw(small, small.Rect, canvas.Image(), image.Point{}, imagedraw.Src)
	return png.Encode(w, small)
}

// tints returns black and the chart's colours, each fading to white. So few colours
// keep the file small.
func tints() color.Palette {
	const steps = 15
	var palette color.Palette
	for _, c := range []color.RGBA{{}, colours[ours], colours[byHand]} {
		for i := range steps + 1 {
			fade := func(v uint8) uint8 { return v + uint8(int(0xff-v)*i/steps) }
			palette = append(palette, color.RGBA{R: fade(c.R), G: fade(c.G), B: fade(c.B), A: 0xff})
		}
	}
	return palette
}

// panel draws each entry as a dot at the end of a line.
func panel(r race, from, to float64, named bool) (*plot.Plot, error) {
	p := plot.New()
	p.X.Tick.Label.Font, p.Y.Tick.Label.Font = font.From(sans, 9), font.From(sans, 11)

	var names, decades plot.ConstantTicks
	for i, e := range r.entries {
		at := plotter.XY{X: e.microseconds, Y: float64(-i)}
		line, err := plotter.NewLine(plotter.XYs{{X: from, Y: at.Y}, at})
		if err != nil {
			return nil, err
		}
		line.Color = colours[e.team]
		dot := &plotter.Scatter{XYs: plotter.XYs{at}, GlyphStyle: draw.GlyphStyle{Color: line.Color, Radius: 4, Shape: draw.CircleGlyph{}}}
		label := &plotter.Labels{
			XYs: dot.XYs, Labels: []string{round(at.X)}, Offset: vg.Point{X: 7, Y: 1},
			TextStyle: []text.Style{{Color: color.Black, Font: font.From(sans, 10), YAlign: text.YCenter, Handler: p.TextHandler}},
		}
		p.Add(line, dot, label)
		if named {
			names = append(names, plot.Tick{Value: at.Y, Label: e.name})
		}
	}
	for power := 0; math.Pow10(power) < to; power++ {
		tick := plot.Tick{Value: math.Pow10(power)}
		if power%2 == 0 && power < 6 {
			tick.Label = strconv.FormatFloat(tick.Value, 'f', 0, 64)
		}
		decades = append(decades, tick)
	}
	p.X.Scale, p.X.Min, p.X.Max, p.X.Tick.Marker = plot.LogScale{}, from, to, decades
	p.Y.Min, p.Y.Max = 0.6-float64(len(r.entries)), 0.7
	p.Y.Tick.Marker, p.Y.Tick.Length, p.Y.Color = names, 0, color.Transparent
	return p, nil
}
