package service

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/cluster"
	"github.com/weir/weir/internal/suggest"
	"github.com/weir/weir/pipeline"
)

const (
	longestKey = 256
	// bodiesInFlight is how many of the largest bodies may be held at once.
	bodiesInFlight = 4
	// storeTimeout is how long a post waits for JetStream in an outage.
	storeTimeout = 15 * time.Second
)

// posts serves POST /sources/NAME.
type posts struct {
	service        *Service
	answers        *prometheus.CounterVec
	memory         *semaphore.Weighted     // for bodies
	decoders       map[string]*sync.Pool   // by source
	publishers     chan *cluster.Publisher // one for each post that is decoded and stored at a time; nil until needed
	opened, closed chan struct{}
	storing        sync.RWMutex
}

// statusError is an error with its HTTP status.
type statusError struct {
	code int
	error
}

func refusef(code int, format string, args ...any) error {
	return statusError{code, fmt.Errorf(format, args...)}
}

// receipt is the answer to a post.
type receipt struct {
	Rows     int  `json:"rows"`
	Rejected int  `json:"rejected"`
	Repeated bool `json:"repeated,omitempty"`
}

func newPosts(s *Service) *posts {
	p := &posts{
		service: s, decoders: map[string]*sync.Pool{}, memory: semaphore.NewWeighted(bodiesInFlight * (s.config.HTTP.MaxBody + 1)),
		publishers: make(chan *cluster.Publisher, 2*runtime.GOMAXPROCS(0)), opened: make(chan struct{}), closed: make(chan struct{}),
		answers: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "weir_posts_total", Help: "Posts that were answered.", ConstLabels: prometheus.Labels{"weir_job": s.config.Job.Name},
		}, []string{"source", "code"}),
	}
	for _, source := range s.pipeline.Sources {
		p.decoders[source.Name] = &sync.Pool{New: func() any { return new(bodyDecoder) }}
	}
	for range cap(p.publishers) {
		p.publishers <- nil
	}
	return p
}

// acceptUntil takes posts until ctx ends, and returns when the last has been stored.
func (p *posts) acceptUntil(ctx context.Context) {
	close(p.opened)
	<-ctx.Done()
	p.storing.Lock()
	defer p.storing.Unlock()
	close(p.closed)
}

func (p *posts) isOpen() bool   { return isDone(p.opened) }
func (p *posts) isClosed() bool { return isDone(p.closed) }

func isDone(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (p *posts) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	sources, name := p.service.pipeline.Sources, r.PathValue("name")
	at := slices.IndexFunc(sources, func(s pipeline.Source) bool { return s.Name == name })
	if at < 0 {
		var names []string
		for _, s := range sources {
			names = append(names, s.Name)
		}
		refuse(w, http.StatusNotFound, suggest.Missing("source", fmt.Sprintf("%.80s", name), names).Error())
		return
	}
	code := http.StatusOK
	if stored, err := p.accept(r, sources[at]); err == nil {
		answer(w, code, stored)
	} else {
		code = statusOf(err)
		refuse(w, code, err.Error())
	}
	p.answers.WithLabelValues(name, strconv.Itoa(code)).Inc()
}

func statusOf(err error) int {
	switch refused, ok := errors.AsType[statusError](err); {
	case ok:
		return refused.code
	case errors.Is(err, cluster.ErrRowTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, cluster.ErrStoreFull):
		return http.StatusInsufficientStorage
	}
	return http.StatusServiceUnavailable
}

// accept stores all of a post's rows, or none if it cannot be read.
func (p *posts) accept(r *http.Request, source pipeline.Source) (receipt, error) {
	d := cluster.Delivery{Key: strings.Trim(r.Header.Get("Idempotency-Key"), `"`)}
	if len(d.Key) > longestKey {
		return receipt{}, refusef(http.StatusBadRequest, "the Idempotency-Key is longer than %d bytes", longestKey)
	}
	decoder := p.decoders[source.Name].Get().(*bodyDecoder)
	defer p.decoders[source.Name].Put(decoder)
	if err := decoder.prepare(source, r.Header); err != nil {
		return receipt{}, err
	}
	body, release, err := readBody(r, p.service.config.HTTP.MaxBody, p.memory)
	defer release()
	if err != nil {
		return receipt{}, err
	}
	if p.service.isOverloaded() { // said after the body, since many clients read no answer before they have sent it
		return receipt{}, refusef(http.StatusTooManyRequests, "the pipeline is behind; send it again later")
	}
	d.Digest = int64(len(body))<<32 | int64(crc32.ChecksumIEEE(body))
	digest, repeated := p.service.worker.Digest(source.Name, d.Key)
	if repeated && digest != d.Digest {
		return receipt{}, refusef(http.StatusUnprocessableEntity, "the Idempotency-Key was used for another body")
	}

	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(r.Context()), storeTimeout, errors.New("it could not be stored in time"))
	defer cancel()
	err = p.withPublisher(ctx, func(publisher *cluster.Publisher) error {
		d.Rows, err = decoder.decode(body, decodedLimit(p.service.config.HTTP.MaxBody))
		if err != nil {
			return err
		}
		d.Rejected = decoder.reasons
		return publisher.Deliver(ctx, source.Name, d) // even if repeated: the first may have been stored in part
	})
	return receipt{d.Rows.Len(), len(d.Rejected), repeated}, err
}

// withPublisher waits for the service to take input, and for a publisher that is free.
func (p *posts) withPublisher(ctx context.Context, use func(*cluster.Publisher) error) (err error) {
	select {
	case <-p.opened:
	case <-ctx.Done():
		return errors.New("the service is still reading its files")
	}
	var publisher *cluster.Publisher
	select {
	case publisher = <-p.publishers:
	case <-ctx.Done():
		return refusef(http.StatusTooManyRequests, "too many posts are waiting; send it again later")
	}
	defer func() {
		if _, unsent := errors.AsType[statusError](err); err != nil && !unsent {
			publisher = nil // it refuses further calls
		}
		p.publishers <- publisher
	}()
	p.storing.RLock()
	defer p.storing.RUnlock()
	if p.isClosed() {
		return errors.New("the service is stopping")
	}
	if publisher == nil {
		publisher = p.service.job.Publisher()
	}
	return use(publisher)
}
