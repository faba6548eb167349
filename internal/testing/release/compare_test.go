package release

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// errRefused means that the released build cannot run the scenario.
var errRefused = errors.New("the released build refuses it")

// A comparison runs scenarios in both builds.
type comparison struct {
	released, today string // the commands
	folder          string
	log             []string // the files and commands of the last scenario
}

// output has the lines of each stream, header first.
type output map[string][][]string

// streams returns what is compared, upstream first.
func (s scenario) streams() (names []string) {
	for _, n := range slices.Concat(s.sources, s.steps) {
		names = append(names, n.name+".rejected", n.name)
		if n.kind == "dedup" {
			names = append(names, n.name+".duplicates")
		}
		if len(s.sources) == 1 && slices.Contains([]string{"status", "timeseries", "reactive"}, n.kind) { // with more, asking changes the run
			names = append(names, n.name+".state")
		}
	}
	return names
}

func (c *comparison) write(name, text string) error {
	c.log = append(c.log, fmt.Sprintf("cat > %s <<'END'\n%sEND", name, text))
	return os.WriteFile(filepath.Join(c.folder, name), []byte(text), 0o600)
}

// inputs writes part of each source's rows, and returns the flags that read them.
func (c *comparison) inputs(s scenario, part string, keep func(row) bool) (flags []string, err error) {
	for _, source := range s.sources {
		file := source.name + part + ".csv"
		flags, err = append(flags, "--in", source.name+"="+file), errors.Join(err, c.write(file, s.csv(source.name, keep)))
	}
	return flags, err
}

func (c *comparison) run(s scenario, weir string, flags ...string) (output, error) {
	args := append([]string{"run", "pipeline.yaml", "--quiet", "--batch-rows", strconv.Itoa(s.batchRows)}, flags...)
	if weir == c.today {
		args = append(args, "--workers", strconv.Itoa(s.workers))
	}
	c.log = append(c.log, filepath.Base(weir)+" "+strings.Join(args, " "))
	for _, name := range s.streams() {
		args = append(args, "--out", name+"=out."+name+".csv")
	}
	command := exec.Command(weir, args...)
	command.Dir = c.folder
	if text, err := command.CombinedOutput(); err != nil && weir == c.released {
		return nil, fmt.Errorf("%w: %s", errRefused, text)
	} else if err != nil {
		return nil, fmt.Errorf("today's build fails: %w: %s", err, text)
	}
	out := output{}
	for _, name := range s.streams() {
		text, err := os.ReadFile(filepath.Join(c.folder, "out."+name+".csv"))
		if err != nil {
			return nil, err
		}
		if out[name], err = csv.NewReader(strings.NewReader(string(text))).ReadAll(); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// check returns the first way in which today's build breaks a promise.
func (c *comparison) check(s scenario) error {
	c.log = nil
	if err := c.write("pipeline.yaml", s.yaml()); err != nil {
		return err
	}
	whole, err := c.inputs(s, "", func(row) bool { return true })
	if err != nil {
		return err
	}
	want, err := c.run(s, c.released, whole...)
	if err != nil {
		return err
	}
	got, err := c.run(s, c.today, whole...)
	if err != nil {
		return err
	}
	if err := s.compare(want, got); err != nil {
		return err
	}
	return c.checkResumed(s, want)
}

func (c *comparison) checkResumed(s scenario, want output) error {
	early := func(r row) bool { return !r.resumed || r.source == "facts" } // a lookup's table is read first, and whole
	before, err := c.inputs(s, "-before", early)
	if err != nil {
		return err
	}
	after, err := c.inputs(s, "-after", func(r row) bool { return !early(r) })
	if err != nil {
		return err
	}
	saved, err := c.run(s, c.released, append(before, "--save", "checkpoint")...)
	if err != nil {
		return err
	}
	resume := func(weir string) (output, error) {
		out, err := c.run(s, weir, append(after, "--load", "checkpoint")...)
		for name, lines := range out {
			if !strings.HasSuffix(name, ".state") {
				out[name] = slices.Concat(lines[:1], saved[name][1:], lines[1:])
			}
		}
		return out, err
	}
	if s.byTurns { // no unbroken run has the same turns, so the released build's way of going on is the measure
		if want, err = resume(c.released); err != nil {
			return err
		}
	}
	got, err := resume(c.today)
	if err == nil {
		err = s.compare(want, got)
	}
	if err != nil {
		return fmt.Errorf("after the released build's checkpoint, %w", err)
	}
	return nil
}

func (s scenario) compare(want, got output) error {
	for _, name := range s.streams() {
		line := func(out output, i int) []string {
			switch {
			case i >= len(out[name]):
				return []string{"(no more rows)"}
			case strings.HasSuffix(name, ".rejected"): // without the reason
				return out[name][i][:len(out[name][i])-1]
			}
			return out[name][i]
		}
		for i := range max(len(want[name]), len(got[name])) {
			if !slices.EqualFunc(line(want, i), line(got, i), sameCell) {
				return fmt.Errorf("row %d of %s differs (see it with --print %[2]s):\n          %s\nreleased  %s\ntoday     %s", i, name,
					strings.Join(line(want, 0), ","), strings.Join(line(want, i), ","), strings.Join(line(got, i), ","))
			}
		}
	}
	return nil
}

// sameCell lets numbers differ by 1e-9 of their size, or by 1e-12: what should cancel to 0 seldom does.
func sameCell(a, b string) bool {
	x, xErr := strconv.ParseFloat(a, 64)
	y, yErr := strconv.ParseFloat(b, 64)
	return a == b || xErr == nil && yErr == nil && math.Abs(x-y) <= max(1e-9*min(math.Abs(x), math.Abs(y)), 1e-12)
}

// shrink drops steps from the end, and then ever shorter runs of rows, while the scenario still fails.
func (c *comparison) shrink(s scenario) scenario {
	try := func(smaller scenario) bool {
		err := c.check(smaller)
		if err != nil && !errors.Is(err, errRefused) {
			s = smaller
			return true
		}
		return false
	}
	for smaller := s; len(smaller.steps) > 1; {
		smaller.steps = smaller.steps[:len(smaller.steps)-1]
		if !try(smaller) {
			break
		}
	}
	for size := len(s.rows); size > 0; size /= 2 {
		for from := len(s.rows) - size; from > -size; from -= size {
			smaller := s
			smaller.rows = slices.Delete(slices.Clone(s.rows), max(from, 0), from+size)
			try(smaller)
		}
	}
	return s
}
