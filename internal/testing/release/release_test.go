package release

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	commit       = "426f602"
	module       = "github.com/weir/weir"
	defaultSeeds = "1-400"
	maxFailures  = 3 // shrinking is slow, and one fault fails many seeds
)

var seeds = flag.String("seeds", "", "test against the release, on this seed or range of seeds; with WEIR_RELEASE set, the default is "+defaultSeeds)

func TestRelease(t *testing.T) {
	if *seeds == "" && os.Getenv("WEIR_RELEASE") == "" {
		t.Skip("this builds the released commit and takes minutes; set WEIR_RELEASE=1 or -seeds to run it")
	}
	today, err := filepath.Abs("../../..")
	require.NoError(t, err)
	released, bin := t.TempDir(), t.TempDir()
	archive := filepath.Join(bin, "released.tar")
	run(t, today, "git", "archive", "--output", archive, commit) // a shallow clone lacks it
	run(t, released, "tar", "xf", archive)
	builds := comparison{released: filepath.Join(bin, "weir-released"), today: filepath.Join(bin, "weir")}
	// With -trimpath, the build cache does not mind that the folder is new.
	run(t, released, "go", "build", "-trimpath", "-buildvcs=false", "-o", builds.released, "./cmd/weir")
	run(t, today, "go", "build", "-buildvcs=false", "-o", builds.today, "./cmd/weir")

	t.Run("examples compile", func(t *testing.T) {
		examples := filepath.Join(released, "examples")
		run(t, today, "cp", "go.mod", "go.sum", examples)
		run(t, examples, "go", "mod", "edit", "-module=examples", "-require="+module+"@v0.0.0", "-replace="+module+"="+today)
		run(t, examples, "go", "vet", "./...")
	})

	var failures atomic.Int32
	var pipelines sync.Map
	t.Run("seed", func(t *testing.T) {
		from, to := seedRange(t)
		for seed := from; seed <= to; seed++ {
			t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
				t.Parallel()
				if failures.Load() >= maxFailures {
					t.Skip("enough has failed")
				}
				c := builds
				c.folder = t.TempDir()
				s, err := c.checkSeed(seed)
				pipelines.Store(s.yaml(), true)
				if err != nil {
					failures.Add(1)
					err = cmp.Or(c.check(c.shrink(s)), err)
					t.Errorf("%v\n\n%s", err, strings.Join(c.log, "\n"))
				}
			})
		}
	})

	if *seeds == "" && !t.Failed() {
		t.Run("every setting is drawn", func(t *testing.T) {
			var all strings.Builder
			for text := range pipelines.Range {
				fmt.Fprint(&all, text)
			}
			for _, key := range documentedKeys(t, released) {
				require.True(t, strings.Contains(all.String(), key+": "), key)
			}
		})
	}
}

// checkSeed checks the seed's first scenario that the released build runs.
func (c *comparison) checkSeed(seed uint64) (s scenario, err error) {
	r := rand.New(rand.NewPCG(seed, 0))
	for range 5 {
		s = generate(r)
		if err = c.check(s); !errors.Is(err, errRefused) {
			break
		}
	}
	return s, err
}

func seedRange(t *testing.T) (from, to uint64) {
	t.Helper()
	ends := strings.SplitN(cmp.Or(*seeds, defaultSeeds), "-", 2)
	from, fromErr := strconv.ParseUint(ends[0], 10, 32)
	to, toErr := strconv.ParseUint(ends[len(ends)-1], 10, 32)
	require.True(t, fromErr == nil && toErr == nil && from <= to, "-seeds takes a number, or two as in 1-100")
	return from, to
}

// documentedKeys returns the kinds of steps and their settings from the released manual, but for those that need the wall clock.
func documentedKeys(t *testing.T, released string) (keys []string) {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(released, "docs", "pipeline.md"))
	require.NoError(t, err)
	steps := regexp.MustCompile(`(?s)\| Key \| Value \| In Go \|.*?\n\n`).Find(page)
	for _, match := range regexp.MustCompile("`([a-zA-Z]+)`").FindAllSubmatch(steps, -1) {
		if key := string(match[1]); key != "resend" && key != "idleAfter" {
			keys = append(keys, key)
		}
	}
	require.NotEmpty(t, keys)
	return keys
}

func run(t *testing.T, folder, name string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), name, args...)
	command.Dir = folder
	text, err := command.CombinedOutput()
	require.NoError(t, err, "%s %s: %s", name, strings.Join(args, " "), text)
}
