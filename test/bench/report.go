//go:build unix

package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

func median(costs []cost, of func(cost) float64) float64 {
	values := make([]float64, len(costs))
	for i, c := range costs {
		values[i] = of(c)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func wallMs(c cost) float64 { return c.Wall.Seconds() * 1000 }
func cpuMs(c cost) float64  { return c.CPU.Seconds() * 1000 }
func peakMB(c cost) float64 { return float64(c.PeakBytes) / 1e6 }

// report takes the contenders in pairs: agenthost, then a peer on the same protocol.
func report(out io.Writer, contenders []*contender, first []cost) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\tone call, ms\tpeak memory, MB\t%d cycles, ms\tCPU per cycle, ms\n", cycles)
	row := func(name, format string, figures [4]float64) {
		fmt.Fprint(table, name)
		for _, figure := range figures {
			fmt.Fprintf(table, "\t"+format, figure)
		}
		fmt.Fprintln(table)
	}
	for pair := range slices.Chunk(contenders, 2) {
		var figures [2][4]float64
		for i, c := range pair {
			perCycle := (median(c.long, cpuMs) - median(c.short, cpuMs)) / cycles
			figures[i] = [4]float64{median(c.short, wallMs), median(c.short, peakMB), median(c.long, wallMs), perCycle}
			row(c.name, "%.1f", figures[i])
		}
		ratios := figures[0]
		for i := range ratios {
			ratios[i] /= figures[1][i]
		}
		row("  ratio", "%.3f", ratios)
	}
	fmt.Fprintf(table, "\nagenthost's first run, with an empty cache: %.0f ms\n", median(first, wallMs))
	return table.Flush()
}
