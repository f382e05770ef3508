package server

import (
	"context"
	"crypto/subtle"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

const (
	metricPrefix = "craft_cloud_"
	unknownRoute = "unknown"
)

// metrics has no label that a client chooses, so it names nobody and cannot grow.
type metrics struct {
	token   string
	handler http.Handler

	requests       *prometheus.CounterVec
	seconds        *prometheus.HistogramVec
	underWay       *prometheus.GaugeVec
	received, sent prometheus.Counter

	// These are read from the stores when they are asked for.
	storesUp, spaces, files, fileBytes prometheus.Gauge
}

func (s *Server) newMetrics(token string) *metrics {
	if token == "" {
		return nil
	}
	all := prometheus.NewRegistry()
	all.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	ours := promauto.With(prometheus.WrapRegistererWithPrefix(metricPrefix, all))
	gauge := func(name, help string) prometheus.Gauge {
		return ours.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	ours.NewGauge(prometheus.GaugeOpts{Name: "build_info", Help: "The release.", ConstLabels: prometheus.Labels{"version": console.Version()}}).Set(1)
	return &metrics{
		token:   token,
		handler: promhttp.HandlerFor(all, promhttp.HandlerOpts{}),
		requests: ours.NewCounterVec(prometheus.CounterOpts{Name: "requests_total", Help: "Requests that have ended."},
			[]string{"route", "status"}),
		seconds: ours.NewHistogramVec(prometheus.HistogramOpts{
			Name: "request_seconds", Help: "How long they took.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}, []string{"route"}),
		underWay: ours.NewGaugeVec(prometheus.GaugeOpts{Name: "requests_under_way", Help: "Requests that run or wait, and live sessions."},
			[]string{"route"}),
		received:  ours.NewCounter(prometheus.CounterOpts{Name: "received_bytes_total", Help: "The bodies of requests."}),
		sent:      ours.NewCounter(prometheus.CounterOpts{Name: "sent_bytes_total", Help: "The bodies of answers."}),
		storesUp:  gauge("stores_up", "Whether both stores answer."),
		spaces:    gauge("spaces", "Personal and live spaces."),
		files:     gauge("files", "The files now in all of them."),
		fileBytes: gauge("file_bytes", "The size of those files."),
	}
}

// routeName is the same for a space's route in its long and its short form.
func routeName(pattern string) string {
	return strings.TrimPrefix(strings.Replace(pattern, "/spaces/{space}/", "/", 1), "/api/v1/")
}

func (m *metrics) begin(route string, c *call) (end func()) {
	if m == nil {
		return func() {}
	}
	start, underWay := time.Now(), m.underWay.WithLabelValues(route)
	underWay.Inc()
	return func() {
		underWay.Dec()
		m.requests.WithLabelValues(route, strconv.Itoa(c.status)).Inc()
		m.seconds.WithLabelValues(route).Observe(time.Since(start).Seconds())
		m.received.Add(float64(c.received))
		m.sent.Add(float64(c.sent))
	}
}

func (s *Server) sendMetrics(c *call) error {
	m := s.metrics
	if m == nil {
		return api.Errorf(api.CodeNotFound, "metrics are off; the server's admin can set a token under [metrics]")
	}
	if subtle.ConstantTimeCompare([]byte(bearerToken(c.r)), []byte(m.token)) != 1 {
		return api.Errorf(api.CodeUnauthorized, "this route needs the header Authorization: Bearer TOKEN, with the token under [metrics] in the server's config")
	}
	if err := s.measureStores(c); err != nil {
		m.storesUp.Set(0) // The other figures stay as they were last read.
	} else {
		m.storesUp.Set(1)
	}
	c.status = http.StatusOK
	c.extendWriteDeadline()
	m.handler.ServeHTTP(c.w, c.r)
	return nil
}

func (s *Server) measureStores(c *call) error {
	if err := s.health.check(s.running, s.blobs); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, healthTimeout)
	defer cancel()
	spaces, err := s.meta.Spaces(ctx)
	if err != nil {
		return err
	}
	var files, bytes int64
	for _, space := range spaces {
		files, bytes = files+space.Tally.Files, bytes+space.Tally.Bytes
	}
	s.metrics.spaces.Set(float64(len(spaces)))
	s.metrics.files.Set(float64(files))
	s.metrics.fileBytes.Set(float64(bytes))
	return nil
}
