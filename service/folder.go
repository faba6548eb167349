package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/internal/encoding/atomicfile"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

const (
	defaultFileEvery = time.Minute
	fileStamp        = "20060102T150405.000000Z"
)

// folderSink writes a file for each commit, with each row in exactly one.
//
// A commit finishes the file under a hidden name, then replaces a hidden record of the
// position and the file's real name, and then renames the file. The record decides: after
// a crash, a hidden file that it names is renamed, and any other is written over. Files
// that have appeared play no part, so they can be moved away.
type folderSink pipeline.Folder

// folderRecord is the last commit.
type folderRecord struct {
	Position string    `json:"position"`
	Number   int64     `json:"number"` // of the hidden file
	Time     time.Time `json:"time"`
	File     string    `json:"file"`
}

type folderWriter struct {
	folderSink
	target SinkTarget
	lock   *flock.Flock
	record folderRecord
	file   pipeline.Writer // nil until there is a row
}

func (f folderSink) Open(_ context.Context, target SinkTarget) (SinkWriter, error) {
	if err := os.MkdirAll(f.Path, 0o777); err != nil {
		return nil, err
	}
	f.Format = cmp.Or(f.Format, tableio.CSV)
	w := &folderWriter{folderSink: f, target: target}
	w.lock = flock.New(w.hidden("lock"))
	switch locked, err := w.lock.TryLock(); {
	case err != nil:
		return nil, err
	case !locked:
		return nil, fmt.Errorf("another process is writing %s to %s", target.Name, f.Path)
	}
	if err := w.recover(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *folderWriter) hidden(suffix any) string {
	return filepath.Join(w.Path, fmt.Sprint(".", w.target.Name, ".", suffix))
}

func (w *folderWriter) recover() error {
	text, err := os.ReadFile(w.hidden("position"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(text, &w.record)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", w.hidden("position"), err)
	}
	if err := w.reveal(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (w *folderWriter) reveal() error {
	return os.Rename(w.hidden(w.record.Number), filepath.Join(w.Path, filepath.Base(w.record.File)))
}

func (w *folderWriter) Position() string { return w.record.Position }

func (w *folderWriter) Write(_ context.Context, _ cluster.ID, b table.Batch) error {
	if w.file == nil {
		file, err := pipeline.ToFile(w.hidden(w.record.Number+1), tableio.WriteOptions{Format: w.Format})(w.target.Schema)
		if err != nil {
			return err
		}
		w.file = file
	}
	return w.file.Append(b)
}

func (w *folderWriter) Commit(_ context.Context, position string) error {
	if err := w.file.Finish(); err != nil {
		return err
	}
	w.file = nil
	next := folderRecord{Position: position, Number: w.record.Number + 1, Time: time.Now().UTC()}
	if earliest := w.record.Time.Add(time.Microsecond); next.Time.Before(earliest) { // names keep their order if the clock goes back
		next.Time = earliest
	}
	next.File = fmt.Sprintf("%s-%s.%s", w.target.Name, next.Time.Format(fileStamp), w.Format)
	if err := atomicfile.WriteJSON(w.hidden("position"), next); err != nil {
		return err
	}
	w.record = next
	return w.reveal()
}

func (w *folderWriter) Close() error {
	if w.file != nil {
		_ = w.file.Close() // it says only that the file was discarded
	}
	return w.lock.Unlock()
}
