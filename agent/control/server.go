package control

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/craft-cloud/craft-cloud/agent"
)

const (
	maxBodyBytes   = 1 << 20
	headerPatience = 10 * time.Second
	// stopPatience lets the calls that have their answers deliver them.
	stopPatience = time.Second
)

// Listen serves an agent on a random port of 127.0.0.1, under a new token. It is an [agent.Listen].
func Listen(a *agent.Agent) (agent.Endpoint, io.Closer, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return agent.Endpoint{}, nil, err
	}
	endpoint := agent.Endpoint{Port: listener.Addr().(*net.TCPAddr).Port, Token: rand.Text()}
	stopping, stop := context.WithCancel(context.Background())
	mux := http.NewServeMux()
	for pattern, call := range calls {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { call.serve(a, w, r) })
	}
	mux.HandleFunc(eventsPattern, func(w http.ResponseWriter, r *http.Request) { streamEvents(stopping, a, w, r) })
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, codeNoSuchCall, "there is no such call; check its method and its path")
	})
	s := server{&http.Server{
		Handler:                      guard(endpoint, http.MaxBytesHandler(mux, maxBodyBytes)),
		ReadHeaderTimeout:            headerPatience,
		IdleTimeout:                  time.Minute,
		DisableGeneralOptionsHandler: true,
	}}
	s.RegisterOnShutdown(stop)
	go s.Serve(listener) //nolint:errcheck // it ends only when it is closed
	return endpoint, s, nil
}

type server struct{ *http.Server }

func (s server) Close() error {
	patient, cancel := context.WithTimeout(context.Background(), stopPatience)
	defer cancel()
	_ = s.Shutdown(patient) // what is left is cut off
	return s.Server.Close()
}

func hostOf(endpoint agent.Endpoint) string { return "127.0.0.1:" + strconv.Itoa(endpoint.Port) }

// guard keeps web pages out. One can make a browser send requests here, but not
// without an Origin or under a name of its own, and it cannot read the token.
func guard(endpoint agent.Endpoint, next http.Handler) http.Handler {
	host := hostOf(endpoint)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch _, fromPage := r.Header["Origin"]; {
		case r.Host != host:
			refuse(w, http.StatusForbidden, codeForbidden, "the Host header must be "+host)
		case fromPage:
			refuse(w, http.StatusForbidden, codeForbidden, "web pages may not call this API; send no Origin header")
		case !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(token), []byte(endpoint.Token)) != 1:
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, codeUnauthorized, "send the token from control.json in an Authorization: Bearer header")
		default:
			next.ServeHTTP(w, r)
		}
	})
}
