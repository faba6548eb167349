package service

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table/tableio"
)

const (
	// headBytes is how much of its start a file is known by. Names move in a rotation, and
	// inodes are reused.
	headBytes = 4096
	// rowBits is the part of an offset that numbers a file's rows. The rest numbers the files.
	rowBits = 40
	// parseTime is more than a reader takes over a batch whose bytes it has.
	parseTime = 2 * time.Second
)

var errRewritten = errors.New("the file has been truncated or rewritten")

// followSource reads a file that grows, and then those that take its place.
//
// It resumes by counting rows, not bytes: it reads the file from its start and skips those
// that it has logged. So titles, quoted line breaks and encodings mean what they do in a run.
type followSource pipeline.Follow

// followPosition is how much of which file has been logged.
type followPosition struct {
	File     int64       `json:"file"`
	Head     fingerprint `json:"head"`
	Rows     int64       `json:"rows"`
	Rejected int64       `json:"rejected"`
}

type fingerprint struct {
	Bytes int    `json:"bytes"`
	Hash  string `json:"hash"`
}

func fingerprintOf(head []byte) fingerprint {
	sum := sha256.Sum256(head)
	return fingerprint{len(head), hex.EncodeToString(sum[:])}
}

func (f fingerprint) matches(file io.ReaderAt) bool {
	head := make([]byte, f.Bytes)
	n, _ := file.ReadAt(head, 0) // a short read does not match
	return fingerprintOf(head[:n]) == f
}

func (f fingerprint) matchesPath(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it is only read
	return f.matches(file)
}

func (s followSource) Run(ctx context.Context, feed *Feed) error {
	at := &feed.position.Follow
	for path := s.locate(feed); ; {
		finished, err := s.read(ctx, feed, path)
		switch {
		case errors.Is(err, errRewritten), err == nil && at.Head.Bytes > 0 && at.Head.matchesPath(s.Path):
			path = s.locate(feed)
		case err != nil:
			return err
		default:
			path, *at = s.successor(finished), followPosition{File: at.File + 1}
			feed.moved = false // until the next file has a row, a restart finds it by way of this one
		}
	}
}

// locate returns the file that was being read, under whatever name it has by now.
func (s followSource) locate(feed *Feed) string {
	at := &feed.position.Follow
	if at.Head.Bytes == 0 || at.Head.matchesPath(s.Path) {
		return s.Path
	}
	for _, rotated := range s.rotated() {
		if path := filepath.Join(filepath.Dir(s.Path), rotated.Name()); at.Head.matchesPath(path) {
			return path
		}
	}
	feed.Logger().Warn("weir: the file that was being followed is gone, with any rows that had not been read; starting the new one",
		"path", s.Path, "rowsRead", at.Rows)
	*at, feed.moved = followPosition{File: at.File + 1}, false
	return s.Path
}

// rotated returns the files named like a.csv.1, a.csv-20260105, a.1.csv or a.csv.old, oldest first.
func (s followSource) rotated() (files []fs.FileInfo) {
	extension := filepath.Ext(s.Path)
	stem := regexp.QuoteMeta(strings.TrimSuffix(filepath.Base(s.Path), extension))
	const stamp = `[-_.](\d[-_.:\dTZ]*|old)`
	name := regexp.MustCompile(`^` + stem + `(` + regexp.QuoteMeta(extension) + stamp + `|` + stamp + regexp.QuoteMeta(extension) + `)$`)
	entries, _ := os.ReadDir(filepath.Dir(s.Path)) // opening the file itself will say why not
	for _, entry := range entries {
		if !name.MatchString(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return files
}

// successor returns the file that was written after one that has been read to its end.
func (s followSource) successor(finished fs.FileInfo) string {
	rotated := s.rotated()
	at := slices.IndexFunc(rotated, func(f fs.FileInfo) bool { return os.SameFile(f, finished) })
	if at < 0 || at == len(rotated)-1 {
		return s.Path
	}
	return filepath.Join(filepath.Dir(s.Path), rotated[at+1].Name())
}

// read logs a file's rows until another file has taken its place.
func (s followSource) read(ctx context.Context, feed *Feed, path string) (fs.FileInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it is only read
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New(path + " is not a regular file")
	}
	at := &feed.position.Follow
	if at.Head.Bytes > 0 && !at.Head.matches(file) { // it was rotated just now
		return nil, errRewritten
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tail := &tailReader{ctx: ctx, file: file, current: s.Path, feed: feed}
	tail.busyFor(parseTime)
	deliver := func(d cluster.Delivery) error {
		tail.busyFor(math.MaxInt64 / 2)
		defer tail.busyFor(parseTime)
		// The file's number must be stored before its rows, or another file might get it too.
		if head := tail.fingerprint(); head.Bytes > at.Head.Bytes {
			at.Head, feed.moved = head, true
			if err := feed.save(ctx, 0); err != nil {
				return err
			}
		}
		if err := feed.deliver(ctx, d); err != nil {
			return err
		}
		at.Rows, at.Rejected, feed.moved = at.Rows+int64(d.Rows.Len()), at.Rejected+int64(len(d.Rejected)), true
		return feed.save(ctx, bookmarkEvery)
	}

	var rows, rejected int64
	options := feed.runner.spec.Options
	options.Name, options.BatchRows = path, uploadRows
	if options.Format == "" {
		options.Format = tableio.FormatOf(s.Path)
	}
	options.OnBadRow = func(bad *tableio.RowError) error {
		rejected++
		if rejected <= at.Rejected {
			return nil
		}
		return deliver(cluster.Delivery{Split: "follow", Rejected: []string{bad.WithText()}, RejectedOffsets: []int64{at.File<<rowBits + at.Rejected}})
	}
	reader, err := tableio.NewReader(tail, options)
	if err != nil {
		return info, tail.explain(err)
	}
	defer reader.Close() //nolint:errcheck // it only reads
	for {
		b, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return info, nil
		}
		if err != nil {
			return info, tail.explain(err)
		}
		logged := min(max(at.Rows-rows, 0), int64(b.Len()))
		rows += int64(b.Len())
		if err := deliver(numbered("follow", b.Slice(int(logged), b.Len()), at.File<<rowBits+at.Rows)); err != nil {
			return info, err
		}
		if b.Len() < options.BatchRows { // the reader has run out of bytes
			tail.busyFor(0)
		}
	}
}
