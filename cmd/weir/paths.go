package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/weir/weir/internal/encoding/atomicfile"
)

// use is a file and what the run does with it.
type use struct {
	role string
	path string
	info fs.FileInfo // nil if there is no such file yet
}

func useOf(role, path string) use {
	info, _ := os.Stat(path)
	return use{role, path, info}
}

// useOfStream finds the file that a standard stream is redirected to, if any.
func useOfStream(role string, stream any) use {
	u := use{role: role}
	if file, ok := stream.(*os.File); ok {
		u.info, _ = file.Stat()
	}
	return u
}

func (u use) clashes(other use) bool {
	switch {
	case u.info != nil && other.info != nil:
		return u.info.Mode().IsRegular() && os.SameFile(u.info, other.info)
	case u.path == "" || other.path == "" || filepath.Base(u.path) != filepath.Base(other.path):
		return false
	}
	return os.SameFile(useOf("", filepath.Dir(u.path)).info, useOf("", filepath.Dir(other.path)).info)
}

// checkPaths refuses to write over an input or another output, under any of its
// names. Only a checkpoint may replace the one that was loaded.
func (j *job) checkPaths() error {
	taken := []use{useOf("the pipeline file", j.pipeline.Path)}
	for _, s := range j.pipeline.Sources {
		role := "the input of " + s.Name
		if isStdin(s) {
			taken = append(taken, useOfStream(role, j.stdin))
			continue
		}
		paths, _ := s.Paths() // opening the source reports a failure
		for _, path := range paths {
			taken = append(taken, useOf(role, path))
		}
	}
	claim := func(u use) error {
		for _, other := range taken {
			if u.clashes(other) {
				return fmt.Errorf("%s would overwrite %s", u.role, other.role)
			}
		}
		taken = append(taken, u)
		return nil
	}
	if j.save != "" {
		if err := claim(useOf("--save "+j.save, j.save)); err != nil {
			return err
		}
		if err := checkWritable(j.save); err != nil {
			return fmt.Errorf("--save: %w", err)
		}
	}
	taken = append(taken, useOf("--load "+j.load, j.load))
	printed := false
	for _, out := range j.outputs {
		u := useOf("--out "+out.name+"="+out.path, out.path)
		if out.path == standardStream {
			if printed {
				return errors.New("only one node can be printed; write the others to files with --out")
			}
			u, printed = useOfStream("standard output", j.console.out), true
		}
		if err := claim(u); err != nil {
			return err
		}
	}
	return nil
}

// checkWritable finds out now what would otherwise fail after the last row.
func checkWritable(path string) error {
	if info := useOf("", path).info; info != nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return nil // opening it would end its reader's input
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return err
	}
	return file.Close()
}
