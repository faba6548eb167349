package pipeline

import (
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/operator"
)

// documented returns the rows of the first table under a heading of the manual's
// page: for each word in code in a row's first cell, those in its second.
func documented(t *testing.T, heading string) map[string][]string {
	page, err := os.ReadFile("../docs/pipeline.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "## "+heading+"\n")
	_, section, _ = strings.Cut(section, "---|\n")
	section, _, _ = strings.Cut(section, "\n\n")
	words := func(cell string) (found []string) {
		for _, match := range regexp.MustCompile("`(\\w+)`").FindAllStringSubmatch(cell, -1) {
			found = append(found, match[1])
		}
		return found
	}
	rows := map[string][]string{}
	for line := range strings.Lines(section) {
		cells := strings.Split(line, "|")
		for _, key := range words(cells[1]) {
			rows[key] = words(cells[2])
		}
	}
	return rows
}

func keysOf(config any) []string {
	return slices.Collect(maps.Keys(fieldsOf(reflect.New(reflect.TypeOf(config)).Elem())))
}

// Keys come from the fields of Go structs, and are promised for good: so none may
// appear or go without the manual saying so.
func TestTheManualListsEveryKey(t *testing.T) {
	sources := documented(t, "Sources")
	require.ElementsMatch(t, slices.Collect(maps.Keys(new(Source).setters())), slices.Collect(maps.Keys(sources)))
	require.ElementsMatch(t, keysOf(dag.WatermarkConfig{}), sources["watermark"])

	steps := documented(t, "Steps")
	require.ElementsMatch(t, slices.Collect(maps.Keys(kinds())), slices.Collect(maps.Keys(steps)))
	for kind, config := range kinds() {
		switch config.(type) {
		case operator.Filter, operator.Select: // a value, not a map of settings
		default:
			require.ElementsMatch(t, keysOf(config), steps[kind], kind)
		}
	}
}
