package main

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"

	"github.com/liveroute/liveroute/test/stack"
)

// chart holds milliseconds against table size, by what was measured.
type chart map[string]plotter.XYs

func (c chart) add(name string, routes int, ms float64) {
	c[name] = append(c[name], plotter.XY{X: float64(routes), Y: ms})
}

func (c chart) draw() {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = "Routes in the table", "Add until live, median ms"
	p.Y.Scale, p.Y.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
	p.Legend.XOffs, p.Legend.YOffs, p.Legend.Padding = -vg.Centimeter, vg.Centimeter/2, vg.Millimeter
	var ticks plot.ConstantTicks
	for _, size := range tableSizes {
		ticks = append(ticks, plot.Tick{Value: float64(size.routes), Label: fmt.Sprint(size.routes)})
	}
	p.X.Tick.Marker = ticks
	p.Add(plotter.NewGrid())
	// One colour for each subject, dashed on the second Traefik line.
	subjects := []string{"liveroute", "floor", "jupyterhub-traefik-proxy", "configurable-http-proxy"}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		subject, traefik, _ := strings.Cut(name, ", ")
		curve, points, err := plotter.NewLinePoints(c[name])
		check(err)
		curve.Color = plotutil.DarkColors[slices.Index(subjects, subject)]
		if points.Color = curve.Color; traefik == lines[1].String() {
			curve.Dashes = plotutil.Dashes(1)
		}
		p.Add(curve, points)
		p.Legend.Add(name, curve)
	}
	p.Y.Min, p.Y.Max, p.X.Max = 1, max(p.Y.Max, 10_000), 1.03*p.X.Max
	path := filepath.Join(stack.Root(), "docs", "latency.png")
	check(p.Save(22*vg.Centimeter, 14*vg.Centimeter, path))
	fmt.Println("drew", path)
}
