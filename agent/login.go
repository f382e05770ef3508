package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/platform/certs"
)

// SignIn is a request to sign in. Folder is absolute; it and Device have defaults.
type SignIn struct {
	Account
	Password    string `json:"password"`
	Fingerprint string `json:"fingerprint"` // of the certificate to pin
	Adopt       bool   `json:"adopt"`       // sync a folder that already has files
	// ByKey asks for a statement to sign in place of a password, and Proof brings it back signed.
	ByKey bool       `json:"by_key,omitzero"`
	Proof *api.Proof `json:"proof,omitempty"`
}

// SignedIn is how far a sign-in came. Exactly one field is set.
type SignedIn struct {
	// Untrusted asks for the request again with that fingerprint, if the user confirms it.
	Untrusted *Certificate `json:"untrusted,omitempty"`
	// NeedsPassword means that all else is in order.
	NeedsPassword bool `json:"needs_password,omitzero"`
	// ToSign means the same, for a sign-in by key.
	ToSign  *api.Statement `json:"to_sign,omitempty"`
	Account *Account       `json:"account,omitempty"`
}

// Certificate is one that the system does not trust.
type Certificate struct {
	Fingerprint string `json:"fingerprint"`
	Changed     bool   `json:"changed"` // since this machine signed in
	Reason      string `json:"reason"`
}

// Login makes a device on the server and sets up the folder. Signing in again to
// the same account and folder keeps all that is known of it.
func (a *Agent) Login(ctx context.Context, in SignIn) (SignedIn, error) {
	h := a.home
	before, err := h.account()
	signedIn := err == nil
	if !signedIn && codeOf(err) != CodeNotSignedIn {
		return SignedIn{}, err
	}
	if err := in.complete(before.Account); err != nil {
		return SignedIn{}, &Refusal{CodeBadRequest, err.Error()}
	}
	dir := folder(in.Folder)
	if err := cmp.Or(dir.checkApart(h), checkNotSynced(string(h)), checkNotSynced(in.Folder)); err != nil {
		return SignedIn{}, err
	}
	if signedIn && (before.Folder != in.Folder || !strings.EqualFold(before.User, in.User)) {
		return SignedIn{}, &Problem{CodeSignedIn, fmt.Sprintf("this machine already syncs %s as %s", before.Folder, before.User),
			"Run `craft-cloud-agent logout` first, or give another --data-dir"}
	}
	// Whose a marker is shows only after signing in. A folder without one can be refused now.
	if !dir.marked() && !in.Adopt {
		if err := dir.checkUnused(); err != nil {
			return SignedIn{}, err
		}
	}

	now := account{header: thisFormat, Account: in.Account}
	if signedIn && before.Server == in.Server {
		now.Fingerprint = before.Fingerprint
	}
	if untrusted, err := now.trustServer(ctx, in.Fingerprint); err != nil || untrusted != nil {
		return SignedIn{Untrusted: untrusted}, h.explain(err)
	}
	switch {
	case in.Proof != nil, in.Password != "":
	case in.ByKey:
		statement, err := now.client().Challenge(ctx, in.User)
		if err != nil {
			return SignedIn{}, h.explain(err)
		}
		return SignedIn{ToSign: &statement}, nil
	default:
		return SignedIn{NeedsPassword: true}, nil
	}
	if err := now.newDevice(ctx, in); err != nil {
		return SignedIn{}, h.explain(err)
	}
	if err := a.changeAccount(ctx, func() error { return h.setUp(ctx, &now, in.Adopt) }); err != nil {
		_ = now.client().RevokeDevice(ctx, now.DeviceID) // its token was never saved
		return SignedIn{}, h.explain(err)
	}
	if signedIn && before.Space == now.Space {
		_ = now.client().RevokeDevice(ctx, before.DeviceID) // it may be revoked already
	}
	return SignedIn{Account: &now.Account}, nil
}

func (a *Agent) changeAccount(ctx context.Context, change func() error) error {
	return a.exclusively(ctx, func() error {
		err := change()
		if a.shift != nil {
			a.board.begin(Syncing)
		}
		return err
	})
}

// DefaultFolder is in the user's home folder.
const DefaultFolder = "Craft Cloud"

// complete checks what was given and fills in the rest.
func (in *SignIn) complete(current Account) (err error) {
	if in.Server, err = client.ParseServer(in.Server); err != nil {
		return err
	}
	if in.Fingerprint != "" {
		if !strings.HasPrefix(in.Server, "https:") {
			return errors.New("--fingerprint needs an https:// address")
		}
		if in.Fingerprint, err = certs.ParseFingerprint(in.Fingerprint); err != nil {
			return fmt.Errorf("--fingerprint: %w", err)
		}
	}
	if in.Device = cmp.Or(in.Device, current.Device); in.Device == "" {
		if in.Device, err = os.Hostname(); err != nil {
			return fmt.Errorf("%w; give --device-name", err)
		}
	}
	if in.Folder = cmp.Or(in.Folder, current.Folder); in.Folder == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("%w; give --folder", err)
		}
		in.Folder = filepath.Join(home, DefaultFolder)
	}
	switch in.Folder = filepath.Clean(in.Folder); {
	case in.User == "":
		return errors.New("the user's name is missing")
	case in.Password != "" && (in.ByKey || in.Proof != nil):
		return errors.New("sign in with a password or with a key, not both")
	case in.Proof != nil && in.Proof.Username != in.User:
		return errors.New("the proof is for another user")
	case !filepath.IsAbs(in.Folder):
		return fmt.Errorf("the folder %s is not an absolute path", in.Folder)
	case strings.ContainsRune(in.Folder, utf8.RuneError): // which is what JSON makes of a stray byte
		return fmt.Errorf("the path %s is not valid UTF-8; rename it, or choose another --folder", in.Folder)
	}
	return nil
}

// trustServer settles which certificate is trusted: the one given, else the one
// pinned before, else any that the system trusts. Another is for the user to confirm.
func (a *account) trustServer(ctx context.Context, given string) (*Certificate, error) {
	a.Fingerprint = cmp.Or(given, a.Fingerprint)
	err := a.client().Probe(ctx)
	untrusted, ok := errors.AsType[*client.CertificateError](err)
	if !ok {
		return nil, err
	}
	if given != "" {
		return nil, &Problem{CodeCertificate, fmt.Sprintf("the server's certificate has the fingerprint %s, not the one given", untrusted.Fingerprint),
			"Your password was not sent. Check the address and the fingerprint with the server's admin"}
	}
	// A server may have moved from its own certificate to an authority's, which will be renewed.
	if a.Fingerprint = ""; untrusted.Pinned != "" && a.client().Probe(ctx) == nil {
		return nil, nil
	}
	return &Certificate{untrusted.Fingerprint, untrusted.Pinned != "", untrusted.Error()}, nil
}

func (a *account) newDevice(ctx context.Context, in SignIn) (err error) {
	var device api.LoginResponse
	remedy := "Try again, or ask the server's admin to reset your password"
	if in.Proof == nil {
		_, device, err = a.client().Login(ctx, api.LoginRequest{Username: in.User, Password: in.Password, DeviceName: in.Device})
	} else {
		_, device, err = a.client().LoginByKey(ctx, api.KeyLoginRequest{Proof: *in.Proof, DeviceName: in.Device})
		remedy = "On a machine that is signed in, `craft-cloud-agent key add` adds a key"
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && !refusal.Disabled {
		switch what := "the server refused the sign-in: " + refusal.Message; refusal.Code {
		case api.CodeUnauthorized:
			return &Problem{CodeSignInRefused, what, remedy}
		case api.CodeForbidden:
			return &Problem{CodeSignInRefused, what, "Check the address with the server's admin"}
		case api.CodeInvalid:
			return &Problem{CodeSignInRefused, what, "Check --user and --device-name"}
		}
	}
	a.DeviceID, a.Token = device.DeviceID, device.Token
	return err
}

// setUp marks the folder for the account's space and saves the account.
func (h Home) setUp(ctx context.Context, a *account, adopt bool) error {
	space, err := a.client().Space(ctx)
	if err != nil {
		return err
	}
	a.User, a.Space, a.Root = space.Username, space.ID, space.Root

	dir := folder(a.Folder)
	err = dir.check(a.marker())
	if problem := h.diagnose(err); problem != nil && problem.Code == CodeNewerFormat {
		return problem
	}
	ours := err == nil
	if !ours && !adopt {
		if err := dir.checkUnused(); err != nil {
			return err
		}
	}
	// What was known of another folder must go before this one is marked, or its files would look deleted.
	if before, _ := h.account(); !ours || before.Space != a.Space || before.Folder != a.Folder {
		if err := h.forgetState(); err != nil {
			return err
		}
	}
	if err := dir.mark(ctx, a.marker()); err != nil {
		return err
	}
	if err := h.remove(statusFile); err != nil {
		return err
	}
	return writeDocument(h.path(accountFile), *a)
}

// Logout revokes this device, unless local, and forgets the account. The files stay.
func (a *Agent) Logout(ctx context.Context, local bool) error {
	h := a.home
	return a.changeAccount(ctx, func() error {
		account, err := h.account()
		if code := codeOf(err); err != nil && (!local || code == "" || code == CodeNotSignedIn) {
			return err
		}
		if !local {
			if err := account.client().RevokeDevice(ctx, account.DeviceID); err != nil && api.CodeOf(err) != api.CodeUnauthorized {
				return fmt.Errorf("%w. You are still signed in; `craft-cloud-agent logout --local` signs out without the server", h.explain(err))
			}
		}
		return errors.Join(h.remove(accountFile), h.forgetState())
	})
}
