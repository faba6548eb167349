package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/pipeline"
	"github.com/weir/weir/table"
	"github.com/weir/weir/table/tableio"
)

const (
	webhookRows    = 1000
	webhookTimeout = 30 * time.Second
)

// webhookSink posts rows as a JSON array of objects. Its URL may be a secret, so no error has it.
type webhookSink struct {
	url    string
	header http.Header
	client *http.Client
}

func newWebhook(config pipeline.Webhook) (*webhookSink, error) {
	address, err := ExpandEnv(config.URL)
	if err != nil {
		return nil, err
	}
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the webhook must be a URL that starts with http:// or https://")
	}
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"weir"}}
	for name, text := range config.Headers {
		value, err := ExpandEnv(text)
		if err != nil {
			return nil, err
		}
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("the header %q has a character that HTTP does not allow", name)
		}
		header.Set(name, value)
	}
	// A redirect would turn the post into a GET, whose success would lose the rows.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &webhookSink{address, header, &http.Client{Timeout: webhookTimeout, CheckRedirect: stay}}, nil
}

func (s *webhookSink) Open(context.Context, SinkTarget) (SinkWriter, error) {
	return &webhookWriter{webhookSink: s}, nil
}

type webhookWriter struct {
	*webhookSink
	lines bytes.Buffer // an object a line
	rows  int
}

func (w *webhookWriter) Position() string { return "" }

func (w *webhookWriter) Write(ctx context.Context, id cluster.ID, b table.Batch) error {
	b, err := id.AddTo(b)
	if err != nil {
		return err
	}
	lines, err := tableio.NewWriter(&w.lines, b.Schema(), tableio.WriteOptions{Format: tableio.JSONLines})
	if err != nil {
		return err
	}
	for from := 0; from < b.Len(); {
		to := min(from+webhookRows-w.rows, b.Len())
		if err := lines.Append(b.Slice(from, to)); err != nil {
			return err
		}
		w.rows, from = w.rows+to-from, to
		if w.rows < webhookRows {
			continue
		}
		if err := w.post(ctx); err != nil {
			return err
		}
	}
	return lines.Finish()
}

func (w *webhookWriter) Commit(ctx context.Context, _ string) error {
	if w.rows == 0 {
		return nil
	}
	return w.post(ctx)
}

func (w *webhookWriter) post(ctx context.Context) error {
	body := fmt.Appendf(nil, "[%s]\n", bytes.ReplaceAll(bytes.TrimSpace(w.lines.Bytes()), []byte("\n"), []byte(",\n")))
	w.lines.Reset()
	w.rows = 0
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header = w.header.Clone()
	response, err := w.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()                                      //nolint:errcheck // it is only read
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 1<<16)) // so that the connection can be used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func (w *webhookWriter) Close() error { return nil }
