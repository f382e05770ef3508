package agent

import (
	"crypto/x509"
	"os"
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
)

func TestAStateIsCalledDamagedOnlyIfItCanBeRead(t *testing.T) {
	unreadable := Home(t.TempDir())
	if err := os.Mkdir(unreadable.path(stateFile), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := unreadable.explain(engine.ErrDamagedState); NeedsPerson(err) {
		t.Errorf("got %v, want a failure that is tried again", err)
	}

	readable := Home(t.TempDir())
	if err := os.WriteFile(readable.path(stateFile), []byte("garbage"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := readable.explain(engine.ErrDamagedState); !NeedsPerson(err) {
		t.Errorf("got %v, want %s", err, CodeDamagedFile)
	}
}

func TestADisabledAccountIsNotARevokedDevice(t *testing.T) {
	for disabled, want := range map[bool]Code{true: CodeDisabled, false: CodeRevoked} {
		if got := (space{}).diagnose(&api.Error{Code: api.CodeUnauthorized, Disabled: disabled}); got.Code != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestAnExpiredCertificateIsNotToBePinned(t *testing.T) {
	expired := &client.CertificateError{Cause: x509.CertificateInvalidError{Reason: x509.Expired}}
	if got := (space{}).diagnose(expired); got.Code != CodeCertificate || !strings.Contains(got.Next, "renew") || strings.Contains(got.Next, "login") {
		t.Errorf("got %+v", got)
	}
}
