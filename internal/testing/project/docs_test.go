package project

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weir/weir/dag"
	"github.com/weir/weir/pipeline"
)

// files returns the text of every file with the extension, by path.
func files(t *testing.T, extension string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != extension {
			return err
		}
		text, err := os.ReadFile(path)
		texts[path] = string(text)
		return err
	}))
	require.NotEmpty(t, texts)
	return texts
}

func blocks(page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

// Every Go block is an excerpt of a file that is compiled, so none can go stale.
func TestGoInTheDocsIsCompiled(t *testing.T) {
	var code strings.Builder
	for _, text := range files(t, ".go") {
		code.WriteString(squeeze(text))
	}
	for path, page := range files(t, ".md") {
		for _, block := range blocks(page, "go") {
			if !strings.Contains(code.String(), squeeze(block)) {
				t.Errorf("%s: this is not an excerpt of any Go file:\n%s", path, block)
			}
		}
	}
}

func TestPipelinesInTheDocsBuild(t *testing.T) {
	built := 0
	for path, page := range files(t, ".md") {
		for _, block := range blocks(page, "yaml") {
			if !strings.HasPrefix(block, "sources:") {
				continue
			}
			file, err := pipeline.Parse([]byte(block))
			require.NoError(t, err, path)
			_, err = file.Build(dag.Config{})
			require.NoError(t, err, path)
			built++
		}
	}
	require.NotZero(t, built)
}

// anchors returns the fragments by which GitHub links to a page's headings.
func anchors(page string) (found []string) {
	for _, match := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(withoutBlocks(page), -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(match[1]), "")
		found = append(found, strings.ReplaceAll(words, " ", "-"))
	}
	return found
}

func withoutBlocks(page string) string {
	return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(page, "")
}

func TestLinksNameHeadingsThatExist(t *testing.T) {
	pages := files(t, ".md")
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#\s]*)#([^)]+)\)`).FindAllStringSubmatch(withoutBlocks(page), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if !slices.Contains(anchors(pages[target]), link[2]) {
				t.Errorf("%s: %s has no heading #%s", path, target, link[2])
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#\s]+)[#)]`).FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```|`[^`]*`").ReplaceAllString(page, ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), link[1]))
			require.NoError(t, err, path)
		}
		if name, ok := strings.CutPrefix(filepath.ToSlash(path), root+"/docs/"); ok {
			require.Contains(t, pages[filepath.Join(root, "README.md")], "(docs/"+name+")", "the README lists every page")
		}
	}
}

func TestTheArchitectureNamesEveryPackage(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(root, "docs", "architecture.md"))
	require.NoError(t, err)
	all, err := loadOnce()
	require.NoError(t, err)
	for _, p := range all {
		named := regexp.MustCompile("[`/]" + filepath.Base(p.PkgPath) + "`").Match(page)
		if !named && !strings.HasPrefix(p.PkgPath, module+"examples/") {
			t.Errorf("docs/architecture.md does not name %s", p.PkgPath)
		}
	}
}
