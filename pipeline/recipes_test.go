package pipeline_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/pipeline"
)

// Each section of the page has a pipeline, the file that it reads, and its result.
func TestRecipesGiveWhatTheirPageShows(t *testing.T) {
	page, err := os.ReadFile("../docs/recipes.md")
	require.NoError(t, err)
	sections := strings.Split(string(page), "\n## ")[1:]
	require.NotEmpty(t, sections)
	for _, section := range sections {
		title, _, _ := strings.Cut(section, "\n")
		t.Run(title, func(t *testing.T) {
			blocks := regexp.MustCompile("(?s)```\\w+\n(.*?)```").FindAllStringSubmatch(section, -1)
			require.Len(t, blocks, 3)
			folder, input := t.TempDir(), regexp.MustCompile(`file: (\S+)`).FindStringSubmatch(blocks[0][1])[1]
			require.NoError(t, os.WriteFile(filepath.Join(folder, "recipe.yaml"), []byte(blocks[0][1]), 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(folder, input), []byte(blocks[1][1]), 0o600))
			p, err := pipeline.Load(filepath.Join(folder, "recipe.yaml"))
			require.NoError(t, err)
			require.NoError(t, runInto(t.Context(), p, pipeline.RunConfig{}, filepath.Join(folder, "result.csv")))
			result, err := os.ReadFile(filepath.Join(folder, "result.csv"))
			require.NoError(t, err)
			require.Equal(t, blocks[2][1], string(result))
		})
	}
}
