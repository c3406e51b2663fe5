package bench

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// chart draws two of the design's tables side by side, as SVG.
func chart(results []result) ([]byte, error) {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	hashing, err := panel(results, "hashes", "Hashing, in MB a second", "bytes of input", "SHA-256", "BLAKE3", "Keccak-256")
	if err != nil {
		return nil, err
	}
	rooting, err := panel(results, "trees", "An append and the new root, in µs", "entries", rangeRoot, rebuiltRoot)
	if err != nil {
		return nil, err
	}
	canvas := vgsvg.New(640, 260)
	whole := draw.New(canvas)
	whole.FillPolygon(hashing.BackgroundColor, []vg.Point{{}, {X: whole.Max.X}, whole.Max, {Y: whole.Max.Y}})
	tiles := plot.Align([][]*plot.Plot{{hashing, rooting}}, draw.Tiles{Rows: 1, Cols: 2, PadX: 24, PadLeft: 8, PadRight: 8, PadTop: 8, PadBottom: 8}, whole)
	hashing.Draw(tiles[0][0])
	rooting.Draw(tiles[0][1])
	var svg bytes.Buffer
	_, err = canvas.WriteTo(&svg)
	return svg.Bytes(), err
}

// panel draws rows of a table whose columns start with a number, on logarithmic axes.
func panel(results []result, table, title, axis string, rows ...string) (*plot.Plot, error) {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Legend.Top, p.Legend.Left = title, axis, true, true
	for i, row := range rows {
		var points plotter.XYs
		for _, r := range results {
			for _, f := range r.Figures {
				var x float64
				if _, err := fmt.Sscan(strings.ReplaceAll(f.Column, ",", ""), &x); err == nil && f.Table == table && f.Row == row {
					points = append(points, plotter.XY{X: x, Y: f.Mean})
				}
			}
		}
		line, dots, err := plotter.NewLinePoints(points)
		if err != nil || points == nil {
			return nil, fmt.Errorf("the chart has no results for %q", row)
		}
		line.Color, line.Width, dots.Color, dots.Shape = plotutil.DarkColors[i], 1.5, plotutil.DarkColors[i], plotutil.Shape(i)
		p.Add(line, dots)
		p.Legend.Add(row, line, dots)
	}
	p.Legend.Padding, p.Y.Max = 3, 4*p.Y.Max // room for the legend
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Scale, a.Tick.Marker = plot.LogScale{}, plot.TickerFunc(func(low, high float64) []plot.Tick {
			ticks := slices.Clone(plot.LogTicks{}.Ticks(low, high))
			for i, tick := range ticks {
				if !tick.IsMinor() {
					ticks[i].Label = number(tick.Value)
				}
			}
			return ticks
		})
	}
	return p, nil
}
