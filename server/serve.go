package server

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	idleTimeout    = 2 * time.Minute
	shutdownGrace  = 20 * time.Second
	maxHeaderBytes = 32 << 10
)

// Serve answers HTTP/1.1 on listener until ctx ends. Then it ends long polls at
// once, and gives other requests 20 seconds to finish.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{
		Handler:           s,
		ReadHeaderTimeout: time.Duration(s.limits.HeaderTimeout),
		ReadTimeout:       time.Duration(s.limits.StallTimeout), // for a body that no route reads; the others extend it
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          log.New(connectionLog{s.log}, "", 0),
	}
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(listener) }()
	select {
	case err := <-ended:
		return errors.Join(err, web.Close())
	case <-ctx.Done():
	}

	s.log.Info("stopping")
	s.stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	err := web.Shutdown(grace)
	if errors.Is(err, context.DeadlineExceeded) {
		s.log.Warn("cutting off requests that are still running", "after", shutdownGrace)
		err = web.Close()
	}
	<-ended
	return err
}

// connectionLog takes the reports of package http. Every port scan fails a handshake, so that is no warning.
type connectionLog struct{ log hclog.Logger }

func (l connectionLog) Write(report []byte) (int, error) {
	level, text := hclog.Warn, strings.TrimSpace(string(report))
	if strings.HasPrefix(text, "http: TLS handshake error") {
		level = hclog.Debug
	}
	l.log.Log(level, "a connection failed", "error", text)
	return len(report), nil
}
