package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/backends/memory"
	"github.com/craft-cloud/craft-cloud/backends/sqlite"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/certs"
	"github.com/craft-cloud/craft-cloud/server"
)

// site is a real server, and an account's way into one of its spaces.
type site struct {
	*testing.T
	signIn SignIn
	// front, if set, reports whether it has answered in the server's place.
	front atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func inEachKindOfSpace(t *testing.T, test func(*site)) {
	for _, name := range []string{api.OwnSpace, "studio"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, name))
		})
	}
}

func newSite(t *testing.T, spaceName string) *site {
	const password = "correct horse battery"
	s := &site{T: t}
	meta, err := sqlite.OpenMemory(t.Context())
	s.must(err)
	behind := server.New(meta, memory.New(), server.Options{PasswordCost: server.TestPasswordCost})
	user, err := behind.AddUser(t.Context(), "ana", password, false)
	s.must(err)
	studio, err := behind.AddSpace(t.Context(), "studio")
	s.must(err)
	s.must(meta.Grant(t.Context(), core.Member{Space: studio.ID, User: user.ID, Scope: core.ScopeWrite}))
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if front := s.front.Load(); front == nil || !(*front)(w, r) {
			behind.ServeHTTP(w, r)
		}
	}))
	web.Config.ErrorLog = log.New(io.Discard, "", 0)
	web.StartTLS()
	t.Cleanup(func() {
		behind.Close()
		web.Close()
		s.must(meta.Close())
	})
	s.signIn = SignIn{
		Account: Account{Server: web.URL, User: "ana"}, Space: spaceName,
		Password: password, Fingerprint: certs.Fingerprint(web.Certificate().Raw),
	}
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) login() (a *Agent, dir string, err error) {
	unreachable := func(*Agent) (Endpoint, io.Closer, error) { return Endpoint{}, nil, errors.ErrUnsupported }
	a, in := New(Home(s.TempDir()), hclog.NewNullLogger(), unreachable), s.signIn
	in.Folder = s.TempDir()
	_, err = a.Login(s.Context(), in)
	return a, in.Folder, err
}

func (s *site) machine() (a *Agent, dir string) {
	a, dir, err := s.login()
	s.must(err)
	return a, dir
}

func (s *site) sync(a *Agent) Outcome {
	outcomes, err := a.Sync(s.Context(), nil)
	s.must(err)
	return outcomes[0]
}

// wantProblem checks both a one-off sync and a running agent.
func (s *site) wantProblem(a *Agent, want Code, reason string) {
	s.Helper()
	if err := s.sync(a).Err; codeOf(err) != want || !strings.Contains(err.Error(), reason) {
		s.Errorf("sync ends with %v, want %s", err, want)
	}
	ctx, stop := context.WithTimeout(s.Context(), time.Minute)
	defer stop()
	var last Activity
	ran := make(chan error)
	go func() { ran <- a.Run(ctx, false) }()
	_ = a.Watch(ctx, func() error { // it ends only with an error
		if last = a.activities()[0]; last.State == Paused || last.State == Idle {
			return io.EOF
		}
		return nil
	}, func(engine.Progress) error { return nil })
	stop()
	if s.must(<-ran); last.State != Paused || last.Problem == nil || last.Problem.Code != want {
		s.Errorf("run is %s with %v (%s), want %s", last.State, last.Problem, last.Error, want)
	}
}

func TestAServerOfAnotherProtocolNeedsAPerson(t *testing.T) {
	inEachKindOfSpace(t, func(s *site) {
		fresh, _ := s.machine()
		synced, _ := s.machine()
		s.must(s.sync(synced).Err)
		s.front.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			newer := api.Info{Product: api.Product, MinProtocol: api.Protocol + 1, MaxProtocol: api.Protocol + 1}
			return r.URL.Path == "/api/info" && json.NewEncoder(w).Encode(newer) == nil
		}))
		if _, _, err := s.login(); codeOf(err) != CodeIncompatible {
			s.Errorf("login ends with %v", err)
		}
		if _, err := synced.Trash(s.Context(), ""); codeOf(err) != CodeIncompatible {
			s.Errorf("trash ends with %v", err)
		}
		s.wantProblem(fresh, CodeIncompatible, "upgrade this agent")
		s.wantProblem(synced, CodeIncompatible, "upgrade this agent")
	})
}

func TestAnotherCertificateNeedsAPerson(t *testing.T) {
	inEachKindOfSpace(t, func(s *site) {
		a, _ := s.machine()
		s.must(s.sync(a).Err)
		account, err := a.home.account()
		s.must(err)
		account.Fingerprint = certs.Fingerprint([]byte("the one before"))
		s.must(account.save())
		s.wantProblem(a, CodeCertificate, "certificate has changed")
	})
}

func TestAOneOffSyncWaitsAsLongAsItIsAskedTo(t *testing.T) {
	inEachKindOfSpace(t, func(s *site) {
		sender, from := s.machine()
		receiver, to := s.machine()
		content := make([]byte, 2<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		s.must(os.WriteFile(filepath.Join(from, "poster.psd"), content, 0o600))
		s.syncDespite(sender, map[string]api.Code{"info": api.CodeUnavailable, "batch": api.CodeRateLimited})
		s.syncDespite(receiver, map[string]api.Code{"download": api.CodeRateLimited})
		if got, err := os.ReadFile(filepath.Join(to, "poster.psd")); !bytes.Equal(got, content) {
			s.Errorf("%d bytes have come, %v", len(got), err)
		}
	})
}

// syncDespite puts off the first request for each route that ends in one of the names.
func (s *site) syncDespite(a *Agent, due map[string]api.Code) {
	s.Helper()
	var mu sync.Mutex
	s.front.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		code, refused := due[path.Base(r.URL.Path)]
		if !refused {
			return false
		}
		delete(due, path.Base(r.URL.Path))
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(code.Status())
		return json.NewEncoder(w).Encode(api.Errorf(code, "not now")) == nil
	}))
	out := s.sync(a)
	mu.Lock()
	defer mu.Unlock()
	if out.Err != nil || len(out.Skipped) > 0 || len(due) > 0 {
		s.Fatalf("sync ends with %v, skips %v, and never met %v", out.Err, out.Skipped, due)
	}
}

func TestWaitingOutEndsWithoutHeadway(t *testing.T) {
	for _, c := range []struct {
		wait  time.Duration
		tries int
	}{{0, 1}, {5 * time.Second, 1 + int(busyPatience/(5*time.Second))}, {time.Hour, 1}} {
		synctest.Test(t, func(t *testing.T) {
			tries, busy := 0, &api.Error{Code: api.CodeUnavailable, RetryAfter: c.wait}
			err := (&session{Engine: offlineEngine(t)}).waitingOut(t.Context(), func() error { tries++; return busy })
			if !errors.Is(err, busy) || tries != c.tries {
				t.Errorf("asked to wait %s, it tried %d times and ended with %v; want %d tries", c.wait, tries, err, c.tries)
			}
		})
	}
}
