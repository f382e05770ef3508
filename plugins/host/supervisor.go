package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/pb"
	"github.com/craft-cloud/craft-cloud/plugins/internal/wire"
)

// supervisor keeps a plugin running. It is a gRPC connection to whichever process that is.
type supervisor struct {
	config  Config
	service wire.Service
	state   atomic.Pointer[state]
	check   atomic.Pointer[check] // if set, each later process must pass it

	stop     context.CancelFunc
	stopped  chan struct{}
	closeErr error // set before stopped is closed
}

// check asks a process that no caller can reach yet whether it has the right store.
type check func(context.Context, grpc.ClientConnInterface) error

// state is a running plugin, or else the error that calls get.
type state struct {
	running *instance
	err     error
}

func supervise(ctx context.Context, config Config, service wire.Service) (*supervisor, error) {
	if len(config.Command) == 0 || config.Command[0] == "" {
		return nil, errors.New("a plugin needs a command: its program, and then any arguments")
	}
	config.Log = cmp.Or(config.Log, hclog.NewNullLogger()).Named(filepath.Base(config.Command[0]))
	config.limits = cmp.Or(config.limits, defaultLimits)
	first, err := launch(ctx, config, service)
	if err != nil {
		return nil, fmt.Errorf("start the plugin %s: %w", config.Command[0], err)
	}

	s := &supervisor{config: config, service: service, stopped: make(chan struct{})}
	s.state.Store(&state{running: first})
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(s.stopped)
		last := s.keepRunning(ctx, first)
		s.state.Store(&state{err: status.Errorf(codes.Unknown, "%s is closed", config.Command[0])})
		if last != nil {
			s.closeErr = last.close()
		}
	}()
	return s, nil
}

// keepRunning replaces each process that fails until ctx ends, and returns the one then running, if any.
func (s *supervisor) keepRunning(ctx context.Context, running *instance) *instance {
	limits, log := s.config.limits, s.config.Log
	pause := limits.firstPause
	for {
		started := time.Now()
		err := running.watch(ctx)
		if err == nil {
			return running
		}
		if time.Since(started) > limits.lastPause {
			pause = limits.firstPause
		}
		for err != nil {
			s.state.Store(&state{err: status.Errorf(codes.Unavailable, "%s is being restarted: %v", s.config.Command[0], err)})
			log.Error("the plugin is down", "error", err, "restart_in", pause)
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(pause):
			}
			pause = min(2*pause, limits.lastPause)
			if running, err = s.relaunch(ctx); ctx.Err() != nil {
				return running
			}
		}
		s.state.Store(&state{running: running})
		log.Info("the plugin is running again")
	}
}

func (s *supervisor) relaunch(ctx context.Context) (*instance, error) {
	next, err := launch(ctx, s.config, s.service)
	check := s.check.Load()
	if err != nil || check == nil {
		return next, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.limits.open)
	defer cancel()
	if err := (*check)(ctx, next.conn); err != nil {
		return nil, next.end(fmt.Errorf("it did not come back with the store that it had: %w", err))
	}
	return next, nil
}

func (s *supervisor) require(c check) { s.check.Store(&c) }

func (s *supervisor) close() error {
	s.stop()
	<-s.stopped
	if s.closeErr != nil {
		return fmt.Errorf("close the plugin %s: %w", s.config.Command[0], s.closeErr)
	}
	return nil
}

func (s *supervisor) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	if takesTurn(method) {
		done, err := core.TakeTurn(ctx, false) // Which calls write is the plugin's affair.
		if err != nil {
			return err
		}
		defer done()
	}
	now := s.state.Load()
	if now.err != nil {
		return now.err
	}
	defer now.running.expectAnswer(method)()
	return now.running.conn.Invoke(ctx, method, request, reply, options...)
}

func takesTurn(method string) bool {
	return strings.HasPrefix(method, "/"+pb.Meta_ServiceDesc.ServiceName+"/") && !openEnded[method]
}

// NewStream takes a stream to last as long as its context, which package wire always ends.
func (s *supervisor) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	now := s.state.Load()
	if now.err != nil {
		return nil, now.err
	}
	context.AfterFunc(ctx, now.running.expectAnswer(method))
	return now.running.conn.NewStream(ctx, desc, method, options...)
}
