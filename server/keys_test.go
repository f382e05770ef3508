package server_test

import (
	"context"
	"crypto/ed25519"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/core/keyproof"
	"github.com/craft-cloud/craft-cloud/server"
)

func newKey(t testing.TB) ssh.Signer {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	key, err := ssh.NewSignerFromKey(private)
	must(t, err)
	return key
}

func keyLine(key ssh.Signer, comment string) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey()))) + " " + comment
}

func (c *client) addKey(key ssh.Signer, comment string) api.Key {
	return decode[api.Key](c.post("keys", api.KeyRequest{PublicKey: keyLine(key, comment)}))
}

// prove signs a fresh challenge as a client that met the given server.
func (c *client) prove(key ssh.Signer, username, address, certificate string) api.Proof {
	challenge := decode[api.Challenge](c.send("POST", "auth/challenge", nil)).Challenge
	proof, err := keyproof.Sign(api.Statement{Challenge: challenge, Username: username, Server: address, Certificate: certificate}, key)
	must(c.t, err)
	return proof
}

func (c *client) present(proof api.Proof) answer {
	return c.post("auth/key-login", api.KeyLoginRequest{Proof: proof, DeviceName: "node"})
}

const ourURL, ourCertificate = "https://ours.example", "c0ffee"

func showsOurs() string { return ourCertificate }

// keyed returns two processes of a server with a certificate, and a key of ana's.
func keyed(r *rig, ana *client) (first, second *client, key ssh.Signer) {
	key = newKey(r.t)
	ana.addKey(key, "")
	options := server.Options{Certificate: showsOurs}
	return r.stranger().via(r.start(r.meta, options)), r.stranger().via(r.start(r.meta, options)), key
}

func TestAChallengeIsGoodOnceAndBriefly(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		first, second, key := keyed(r, ana)
		proof := first.prove(key, "Ana", ourURL, ourCertificate)
		answers := make(chan answer)
		for _, c := range []*client{first, second, first, second} {
			go func() { answers <- c.present(proof) }()
		}
		var tokens []string
		for range 4 {
			if a := <-answers; !a.says(api.CodeUnauthorized, "unknown, used or") {
				tokens = append(tokens, decode[api.LoginResponse](a).Token)
			}
		}
		if len(tokens) != 1 {
			t.Fatalf("%d sign-ins from one challenge", len(tokens))
		}
		ana.withAuthorization("Bearer " + tokens[0]).get("devices").is(http.StatusOK)

		prompt, late := first.prove(key, "ana", ourURL, ourCertificate), first.prove(key, "ana", ourURL, ourCertificate)
		time.Sleep(api.ChallengeLife - time.Second)
		second.present(prompt).is(http.StatusOK)
		time.Sleep(time.Second)
		second.present(late).refused(api.CodeUnauthorized, "120 seconds old")
		second.present(proof).refused(api.CodeUnauthorized, "unknown, used or")
	})
}

func TestKeySignInTellsNothingAndIsLimited(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig, ana *client) {
		c, _, key := keyed(r, ana)
		try := func(key ssh.Signer, name string) answer { return c.present(c.prove(key, name, ourURL, ourCertificate)) }
		r.newUser("bo")
		wrong := try(key, "bo").refused(api.CodeUnauthorized, "")
		try(key, "nobody").refused(api.CodeUnauthorized, wrong.Message)
		try(key, "no body").refused(api.CodeUnauthorized, wrong.Message)
		for range 10 {
			try(newKey(t), "ana").refused(api.CodeUnauthorized, wrong.Message)
		}
		try(key, "ana").refused(api.CodeRateLimited, "for this username")
		time.Sleep(5 * time.Minute)

		for range 300 {
			try(key, "ana").is(http.StatusOK)
			c.send("POST", "auth/challenge", nil)
		}
		c.send("POST", "auth/challenge", nil).refused(api.CodeRateLimited, "from this address")
		time.Sleep(5 * time.Minute)

		user, err := r.meta.UserByName(t.Context(), "ana")
		must(t, err)
		must(t, r.meta.SetDisabled(t.Context(), user.ID, true))
		try(newKey(t), "ana").refused(api.CodeUnauthorized, wrong.Message)
		try(key, "ana").refused(api.CodeUnauthorized, "disabled")
	})
}

// Each case is a client that has signed our challenge, and says where it got it.
func TestAProofIsForOneServer(t *testing.T) {
	const loopback, theirURL, theirs = "127.0.0.1:8420", "https://theirs.example", "bad"
	own, proxied := server.Options{Certificate: showsOurs}, server.Options{BehindProxy: true, PublicURL: ourURL}
	both := server.Options{Certificate: showsOurs, PublicURL: ourURL}
	for _, c := range []struct {
		name                 string
		options              server.Options
		local                string
		address, certificate string
		refusal              string
	}{
		{"our certificate, by any name", own, loopback, "https://192.0.2.7:8420", ourCertificate, ""},
		{"another certificate", own, loopback, ourURL, theirs, "not this server's"},
		{"no certificate", own, loopback, "http://" + loopback, "", "not this server's"},
		{"our certificate and name", both, loopback, ourURL, ourCertificate, ""},
		{"a certificate that we share", both, loopback, theirURL, ourCertificate, "only at " + ourURL},
		{"our name alone", both, loopback, ourURL, theirs, "not this server's"},
		{"our proxy", proxied, loopback, "https://OURS.example:443/", "the proxy's", ""},
		{"another proxy", proxied, loopback, theirURL, theirs, "only at " + ourURL},
		{"another path", proxied, loopback, ourURL + "/theirs", theirs, "only at " + ourURL},
		{"the client's own loopback", proxied, loopback, "http://" + loopback, "", "only at " + ourURL},
		{"a proxy with no name", server.Options{BehindProxy: true}, loopback, "http://" + loopback, "", "public_url"},
		{"loopback", server.Options{}, loopback, "http://" + loopback, "", ""},
		{"another port", server.Options{}, loopback, "http://127.0.0.1:8421", "", "not this server's address"},
		{"the other localhost", server.Options{}, loopback, "http://[::1]:8420", "", "not this server's address"},
		{"plain HTTP on a network", server.Options{}, "192.0.2.7:8420", "http://192.0.2.7:8420", "", "not this server's address"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, key := newRig(t), newKey(t)
			r.newUser("ana").addKey(key, "")
			s, local := r.start(r.meta, c.options), net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.local))
			relay := r.stranger().via(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				_, request.Host, _ = strings.Cut(c.address, "://")
				s.ServeHTTP(w, request.WithContext(context.WithValue(request.Context(), http.LocalAddrContextKey, local)))
			}))
			a := relay.present(relay.prove(key, "ana", c.address, c.certificate))
			if c.refusal == "" {
				a.is(http.StatusOK)
			} else {
				a.refused(api.CodeForbidden, c.refusal)
			}
		})
	}
}

func TestAProofCannotBeReworded(t *testing.T) {
	r := newRig(t)
	c, _, key := keyed(r, r.newUser("ana"))
	proof := c.prove(key, "ana", "https://theirs.example", "bad")
	proof.Certificate = ourCertificate
	c.present(proof).refused(api.CodeUnauthorized, "signature is not good")
	c.present(api.Proof{}).refused(api.CodeInvalid, "needs a username")
}

func TestKeys(t *testing.T) {
	r := newRig(t)
	ana := r.newUser("ana")
	c, _, key := keyed(r, ana)
	for range api.MaxKeys - 1 {
		ana.addKey(newKey(t), "")
	}
	ana.post("keys", api.KeyRequest{PublicKey: keyLine(newKey(t), "")}).refused(api.CodeConflict, "50 keys")
	ana.post("keys", api.KeyRequest{PublicKey: keyLine(key, "a\x1bb")}).refused(api.CodeInvalid, "control characters")
	ana.post("keys", api.KeyRequest{}).refused(api.CodeInvalid, "not an SSH key")
	again := ana.addKey(key, "again")
	if keys := decode[api.Keys](ana.get("keys")).Keys; len(keys) != api.MaxKeys || keys[0] != again {
		t.Errorf("%d keys, of which the first is %+v and not %+v", len(keys), keys[0], again)
	}
	ana.send("DELETE", "keys/"+again.ID, nil).is(http.StatusNoContent)
	ana.send("DELETE", "keys/"+again.ID, nil).refused(api.CodeNotFound, "no key")
	c.present(c.prove(key, "ana", ourURL, ourCertificate)).refused(api.CodeUnauthorized, "does not have this key")
}
