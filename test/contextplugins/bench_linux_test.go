package contextplugins

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/agenthost/agenthost/test/modeltest"
)

// BenchmarkLargeResult runs whole processes that offload one result and query it.
func BenchmarkLargeResult(b *testing.B) {
	for _, format := range []string{"json", "csv"} {
		for _, megabytes := range []int{0, 1, 10} {
			b.Run(fmt.Sprintf("%s/%dMB", format, megabytes), func(b *testing.B) {
				a := start(b, setup{toml: offloader + window + largedata + loader})
				// The size 0 is just large enough to be offloaded: it shows the fixed cost.
				size := max(megabytes*1_000_000, 12_000)
				steps := []modeltest.Script{users(size / 434), retrieve(args{"query": headCount})}
				if format == "csv" {
					writeTable(b, filepath.Join(a.dir, "data", "users.csv"), size)
					steps = []modeltest.Script{load("users.csv"), retrieve(args{"query": "{users: .} | " + headCount})}
				}
				var cpu time.Duration
				var peakKiB int64
				for b.Loop() {
					run := a.plan(steps...).run("Count them.", "--session", "")
					has(b, run.last().Last(), `"Sales":`)
					cpu += run.process.UserTime() + run.process.SystemTime()
					peakKiB = max(peakKiB, run.process.SysUsage().(*syscall.Rusage).Maxrss)
				}
				b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
				b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
			})
		}
	}
}

// BenchmarkSQL runs whole processes that are given a CSV file and group it, twice.
func BenchmarkSQL(b *testing.B) {
	for _, megabytes := range []int{1, 10, 100} {
		b.Run(fmt.Sprintf("%dMB", megabytes), func(b *testing.B) {
			a := start(b, setup{toml: offloader + sql + window})
			writeTable(b, filepath.Join(a.dir, "users.csv"), megabytes*1_000_000)
			var cpu, second time.Duration
			var peakKiB int64
			for b.Loop() {
				var asked time.Time
				run := a.plan(query("SELECT department, SUM(salary) FROM users GROUP BY department"), func(r *request) reply {
					has(b, r.Last(), "\nSales,")
					asked = time.Now()
					return query("SELECT joined, AVG(salary) FROM users WHERE department = 'HR' GROUP BY joined")(r)
				}, func(r *request) reply {
					has(b, r.Last(), "\n2021-02-03,")
					second += time.Since(asked)
					return reply{Text: "Done."}
				}).run("Sum them.", "--session", "", "--attach", "users.csv")
				cpu += run.process.UserTime() + run.process.SystemTime()
				peakKiB = max(peakKiB, run.process.SysUsage().(*syscall.Rusage).Maxrss)
			}
			b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
			b.ReportMetric(float64(second.Milliseconds())/float64(b.N), "second-query-ms")
			b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
		})
	}
}

// writeTable keeps this process small: a child inherits its parent's peak memory.
func writeTable(b *testing.B, path string, size int) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, "id,name,email,department,salary,joined")
	for i := 1; size > 0; i++ {
		n, _ := fmt.Fprintf(out, "%d,User_%[1]d,user%[1]d@example.com,%s,%d.50,2021-02-03\n", i, []string{"Sales", "Support", "HR"}[i%3], 50_000+i)
		size -= n
	}
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
}
