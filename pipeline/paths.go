package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/table/tableio"
)

// Paths returns the source's files, in order of name: File and MoreFiles, with each
// pattern and each folder replaced by the files in it. Standard input is "-".
func (s Source) Paths() ([]string, error) {
	paths, _, err := s.findFiles()
	return paths, err
}

// findFiles also returns the files in folders that were left out as not being data.
func (s Source) findFiles() (paths, others []string, err error) {
	if s.File == "" {
		return nil, nil, nil
	}
	named := append([]string{s.File}, s.MoreFiles...)
	if slices.Contains(named, standardInput) {
		if len(named) > 1 {
			return nil, nil, errors.New("standard input cannot be one of several files")
		}
		return named, nil, nil
	}
	for _, pattern := range named {
		matches, err := match(filepath.Clean(pattern))
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", pattern, err)
		}
		if _, err := os.Stat(pattern); err == nil || len(matches) == 0 && !isPattern(pattern) {
			matches = []string{pattern} // opening it says what is wrong
		}
		before := len(paths)
		for _, path := range matches {
			files, rest, err := filesIn(path)
			if err != nil {
				return nil, nil, err
			}
			paths, others = append(paths, files...), append(others, rest...)
		}
		if len(paths) == before {
			return nil, nil, fmt.Errorf("%s: there are no files there: %w", pattern, fs.ErrNotExist)
		}
	}
	slices.Sort(paths)
	return slices.CompactFunc(paths, func(a, b string) bool { return filepath.Clean(a) == filepath.Clean(b) }), others, nil
}

func isPattern(path string) bool { return strings.ContainsAny(path, "*?[") }

// match is [filepath.Glob], except that at each level a name that exists wins, and a
// pattern passes over hidden names.
func match(pattern string) ([]string, error) {
	if _, err := os.Stat(pattern); err == nil {
		return []string{pattern}, nil
	}
	if !isPattern(pattern) {
		return nil, nil
	}
	folders, err := match(filepath.Dir(pattern))
	var found []string
	name := filepath.Base(pattern)
	for _, folder := range folders {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			found = append(found, filepath.Join(folder, name))
			continue
		}
		entries, _ := os.ReadDir(folder) // it may be a file
		for _, entry := range entries {
			matches, err := filepath.Match(name, entry.Name())
			if err != nil {
				return nil, err
			}
			if matches && (entry.Name()[0] != '.' || name[0] == '.') {
				found = append(found, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return found, err
}

// filesIn returns the files under a folder, or else the path itself. Names that start with a
// dot or an underscore are left out. So are the others if some files have a format's extension.
func filesIn(path string) (files, others []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil, nil //nolint:nilerr // opening it says what is wrong
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.ContainsAny(filepath.Base(name)[:1], "._")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
		case tableio.FormatOf(name) == "":
			others = append(others, filepath.Join(path, name))
		default:
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if files == nil {
		return others, nil, err
	}
	return files, others, err
}

var digits = regexp.MustCompile(`\d+`)

// misordered returns two neighbours whose names differ only in numbers that fall, as
// day-10 and day-2 do.
func misordered(paths []string) (first, second string, found bool) {
	const widest = 20
	padded := func(path string) string {
		return digits.ReplaceAllStringFunc(path, func(n string) string { return strings.Repeat("0", max(widest-len(n), 0)) + n })
	}
	for i := 1; i < len(paths); i++ {
		a, b := paths[i-1], paths[i]
		if digits.ReplaceAllString(a, "0") == digits.ReplaceAllString(b, "0") && padded(a) > padded(b) {
			return a, b, true
		}
	}
	return "", "", false
}
