package main

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// heavy is the time for a row, in nanoseconds, above which a job should gain from more workers.
const heavy = 20

// A report prints a Markdown table as the results come, and then sums them up.
type report struct {
	w io.Writer
	options
	results []result
}

func newReport(w io.Writer, o options) *report {
	fmt.Fprintf(w, "Millions of input rows a second, over %d rows, on %d thread(s).", o.rows, o.workers)
	if o.timer.CPU {
		fmt.Fprint(w, " By CPU time.")
	}
	if o.cache != "" && !o.alone {
		fmt.Fprint(w, " The peers' times may be from an earlier run.")
	}
	heads := []string{"Job", "weir"}
	if o.workers > 1 {
		heads = append(heads, "ns a row, one worker", "Gain")
	}
	if !o.alone {
		heads = append(heads, "Polars", "DuckDB", "Ratio", "Rows out")
	}
	fmt.Fprintf(w, "\n\n| %s | Pipeline |\n|---|%s---|\n", strings.Join(heads, " | "), strings.Repeat("--:|", len(heads)-1))
	return &report{w: w, options: o}
}

func (r result) ratio() float64 { return r.peers[r.peers.faster()].Seconds / r.weir.Seconds }
func (r result) gain() float64  { return r.oneWorker / r.weir.Seconds }

func (p *report) speed(t *timing) float64 { return float64(p.rows) / t.Seconds / 1e6 }
func (p *report) nanos(r result) float64  { return r.oneWorker * 1e9 / float64(p.rows) }

// bound marks a figure that comes from a run that was stopped.
func (t *timing) bound() string {
	if t.Stopped {
		return "<"
	}
	return ""
}

func (p *report) add(r result) {
	p.results = append(p.results, r)
	speed := func(t *timing) string {
		if t == nil {
			return ""
		}
		return fmt.Sprintf("%s%.2f", t.bound(), p.speed(t))
	}
	unlessStopped := func(cell string) string {
		if r.weir.Stopped {
			return "stopped"
		}
		return cell
	}
	cells := []string{r.job.name, speed(&r.weir)}
	if p.workers > 1 {
		cells = append(cells, unlessStopped(fmt.Sprintf("%.1f", p.nanos(r))), unlessStopped(fmt.Sprintf("%.2fx", r.gain())))
	}
	if !p.alone {
		cells = append(cells, speed(r.peers["Polars"]), speed(r.peers["DuckDB"]),
			fmt.Sprintf("**%s%.2fx**", r.weir.bound(), r.ratio()), unlessStopped(fmt.Sprint(r.weir.Digest.Rows)))
	}
	fmt.Fprintf(p.w, "| %s | %s |\n", strings.Join(cells, " | "), r.job)
}

func (p *report) summarize() {
	if p.workers > 1 {
		timed := slices.DeleteFunc(slices.Clone(p.results), func(r result) bool { return r.weir.Stopped })
		p.rank(fmt.Sprintf("Gain of %d workers over one", p.workers), timed, result.gain)
		timed = slices.DeleteFunc(timed, func(r result) bool { return p.nanos(r) <= heavy })
		p.rank(fmt.Sprintf("The same, where a row takes over %d ns", heavy), timed, result.gain)
	}
	if p.alone {
		p.rank("Millions of rows a second", p.results, func(r result) float64 { return p.speed(&r.weir) })
		return
	}
	versions := map[string]string{"DuckDB": "(not run)"}
	for _, r := range p.results {
		for name, t := range r.peers {
			versions[name] = t.Version
		}
	}
	p.rank(fmt.Sprintf("Ratio to the faster of Polars %s and DuckDB %s", versions["Polars"], versions["DuckDB"]), p.results, result.ratio)
}

// rank prints the geometric mean of a figure, and the five results where it is least.
func (p *report) rank(title string, results []result, figure func(result) float64) {
	if len(results) == 0 {
		return
	}
	results = slices.SortedFunc(slices.Values(results), func(a, b result) int { return cmp.Compare(figure(a), figure(b)) })
	var figures []float64
	for _, r := range results {
		figures = append(figures, figure(r))
	}
	fmt.Fprintf(p.w, "\n%s: **%.2f** as the geometric mean of %d jobs, and %.2f at best. The worst:\n\n",
		title, stat.GeometricMean(figures, nil), len(results), slices.Max(figures))
	for _, r := range results[:min(5, len(results))] {
		fmt.Fprintf(p.w, "- %s%.2f, %s: %s\n", r.weir.bound(), figure(r), r.job.name, r.job)
	}
}

// show prints what each engine is given.
func (j *job) show(w io.Writer) {
	fmt.Fprintf(w, "== %s: %s\n", j.name, j)
	for _, s := range j.steps {
		fmt.Fprintf(w, "\n%T\n", s.config)
		for field, value := range reflect.ValueOf(s.config).Fields() {
			if !value.IsZero() {
				fmt.Fprintf(w, "\t%s: %v\n", field.Name, value)
			}
		}
		for _, f := range s.polars {
			fmt.Fprintf(w, "Polars: %s\n", f.code)
		}
	}
	fmt.Fprintf(w, "\nDuckDB: %s\n\n", cmp.Or(j.sql(), "none"))
}
