package server_test

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/server"
)

func TestSignIn(t *testing.T) {
	r := newRig(t)
	r.newUser("Ana")
	if space := r.signIn("ANA").space; space.Username != "ana" || space.Root.IsZero() || space.Epoch.IsZero() || space.Seq != 0 {
		t.Errorf("got %+v", space)
	}
	c := r.stranger()
	wrong := c.login("ana", "wrong").refused(api.CodeUnauthorized, "")
	for _, unknown := range []string{"bo", "no\x00body"} {
		c.login(unknown, password).refused(api.CodeUnauthorized, wrong.Message)
	}
	c.login("ana", "").refused(api.CodeInvalid, "needs a username and a password")
	c.send("POST", "auth/login", []byte(`{"username": 1}`)).refused(api.CodeInvalid, "username cannot be a JSON number")
	for _, name := range []string{"", " ", "a\nb", strings.Repeat("n", 256)} {
		c.post("auth/login", api.LoginRequest{Username: "ana", Password: password, DeviceName: name}).refused(api.CodeInvalid, "device_name")
	}
}

func TestSignInLimitForAnAccount(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		for range 40 {
			ana.login("ana", password).is(http.StatusOK)
		}
		// Another process shares the count, and an unknown name is limited like a real one.
		other := ana.via(r.start(r.meta, server.Options{}))
		for _, name := range []string{"ana", "nobody"} {
			for range 5 {
				ana.login(name, "wrong").is(http.StatusUnauthorized)
				other.login(strings.ToUpper(name), "wrong").is(http.StatusUnauthorized)
			}
			limited := ana.login(name, password)
			limited.refused(api.CodeRateLimited, "for this username; try again in 5m0s")
			if got := limited.Header().Get("Retry-After"); got != "300" {
				t.Errorf("Retry-After is %q", got)
			}
		}
		ana.get("space").is(http.StatusOK)
		r.newUser("bo")
		time.Sleep(5 * time.Minute)
		ana.login("ana", password).is(http.StatusOK)
	})
}

func (c *client) passwd(current, next string) answer {
	return c.post("auth/password", api.PasswordChange{Current: current, New: next})
}

func TestChangePassword(t *testing.T) {
	const next = "battery staple"
	r := newRig(t)
	ana, bo := r.newUser("ana"), r.newUser("bo")
	other := r.signIn("ana")
	r.stranger().passwd(password, next).is(http.StatusUnauthorized)
	ana.passwd("wrong", next).refused(api.CodeForbidden, "the current password is wrong")
	ana.passwd("", next).refused(api.CodeInvalid, "needs current_password")
	ana.passwd(password, "short").refused(api.CodeInvalid, "8 to 1024 bytes")
	ana.login("ana", next).is(http.StatusUnauthorized)

	ana.passwd(password, next).is(http.StatusNoContent)
	ana.login("ana", password).is(http.StatusUnauthorized)
	ana.login("ana", next).is(http.StatusOK)
	other.get("space").is(http.StatusOK)
	bo.login("bo", password).is(http.StatusOK)
}

func TestChangingAPasswordSharesTheSignInLimit(t *testing.T) {
	simulate(t, func(_ *testing.T, _ *rig, ana *client) {
		for range 5 {
			ana.passwd("wrong", "battery staple").is(http.StatusForbidden)
			ana.login("ana", "wrong").is(http.StatusUnauthorized)
		}
		ana.passwd(password, "battery staple").refused(api.CodeRateLimited, "try again in 5m0s")
		time.Sleep(5 * time.Minute)
		ana.passwd(password, "battery staple").is(http.StatusNoContent)
	})
}

func TestSignInLimitForAnAddress(t *testing.T) {
	type origin struct{ peer, forwarded string }
	const proxy = "10.0.0.1:1"
	for _, c := range []struct {
		name          string
		guesser, next origin
		shared        bool
	}{
		{"another port", origin{"192.0.2.1:1", ""}, origin{"192.0.2.1:2", ""}, true},
		{"another address", origin{"192.0.2.1:1", ""}, origin{"192.0.2.2:1", ""}, false},
		{"the same IPv6 network", origin{"[2001:db8::1]:1", ""}, origin{"[2001:db8::2]:1", ""}, true},
		{"another IPv6 network", origin{"[2001:db8::1]:1", ""}, origin{"[2001:db8:1::1]:1", ""}, false},
		{"a header from no proxy", origin{"192.0.2.1:1", "192.0.2.8"}, origin{"192.0.2.1:1", "192.0.2.9"}, true},
		{"two clients of a proxy", origin{proxy, "192.0.2.8"}, origin{proxy, "192.0.2.9"}, false},
		{"what a client put before its address", origin{proxy, "192.0.2.8"}, origin{proxy, "192.0.2.9, 192.0.2.8"}, true},
		{"two proxies", origin{proxy, "192.0.2.8"}, origin{"[::ffff:10.0.0.1]:1", "192.0.2.8:55, 10.0.0.2"}, true},
		{"a proxy that tells nothing", origin{proxy, "192.0.2.8, unknown"}, origin{proxy, ""}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			s := r.start(r.meta, server.Options{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")}})
			from := func(o origin) *client {
				return r.stranger().via(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
					request.RemoteAddr = o.peer
					request.Header.Set("X-Forwarded-For", o.forwarded)
					s.ServeHTTP(w, request)
				}))
			}
			for i := range 30 {
				from(c.guesser).login(fmt.Sprint("user", i), "wrong").is(http.StatusUnauthorized)
			}
			if a := from(c.next).login("ana", "wrong"); c.shared {
				a.refused(api.CodeRateLimited, "from this address")
			} else {
				a.is(http.StatusUnauthorized)
			}
		})
	}
}

type slowLookup struct{ core.MetaStore }

func (m slowLookup) UserByName(ctx context.Context, name string) (core.User, error) {
	time.Sleep(time.Minute)
	return m.MetaStore.UserByName(ctx, name)
}

func TestBusySignInCostsNoTry(t *testing.T) {
	simulate(t, func(_ *testing.T, r *rig, ana *client) {
		slow := ana.via(r.start(slowLookup{r.meta}, server.Options{}))
		signIn := func() answer { return slow.login("ana", password) }
		checked := []chan answer{later(signIn), later(signIn), later(signIn), later(signIn)}
		for range 12 {
			signIn().refused(api.CodeRateLimited, "busy")
		}
		for _, a := range checked {
			(<-a).is(http.StatusOK)
		}
		signIn().is(http.StatusOK)
	})
}

func TestDevices(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, first *client) {
		start := time.Now()
		time.Sleep(time.Second)
		second := r.signIn("ana")
		for _, step := range []struct{ after, lastUsed time.Duration }{
			{58 * time.Second, 0}, {time.Second, time.Minute}, {59 * time.Second, time.Minute}, {time.Second, 2 * time.Minute},
		} {
			time.Sleep(step.after)
			first.get("space").is(http.StatusOK)
			synctest.Wait()
			listed := decode[api.Devices](second.get("devices")).Devices
			if len(listed) != 2 || listed[0].Name != "laptop" || listed[0].Current || !listed[1].Current || listed[0].LastUsed.Sub(start) != step.lastUsed {
				t.Fatalf("after %v: %+v", time.Since(start), listed)
			}
		}

		route := "devices/" + first.device.String()
		second.send("DELETE", route, nil).is(http.StatusNoContent)
		second.send("DELETE", route, nil).refused(api.CodeNotFound, "no device")
		second.send("DELETE", "devices/laptop", nil).refused(api.CodeInvalid, "UUID")
		first.get("space").is(http.StatusUnauthorized)
	})
}
