package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
)

// SignIn is a request to sign in.
type SignIn struct {
	Account            // Folder is absolute
	Fingerprint string // of the certificate to pin, if the user gave one
	Adopt       bool   // sync a folder that already has files
	// Trust asks the user about a certificate that the system does not know.
	Trust func(*client.CertificateError) error
	// Password is asked for only once the server is trusted.
	Password func() (string, error)
}

// Login makes a device on the server and sets up the folder. Signing in again to
// the same account and folder keeps all that is known of it.
func (h Home) Login(ctx context.Context, in SignIn) (Account, error) {
	dir := folder(in.Folder)
	if err := cmp.Or(dir.checkApart(h), checkNotSynced(string(h)), checkNotSynced(in.Folder)); err != nil {
		return Account{}, err
	}
	lock, err := h.lock(ctx)
	if err != nil {
		return Account{}, err
	}
	defer lock.Close()
	before, err := h.account()
	signedIn := err == nil
	if problem := h.diagnose(err); !signedIn && (problem == nil || problem.Code != CodeNotSignedIn) {
		return Account{}, err
	}
	if signedIn && (before.Folder != in.Folder || !strings.EqualFold(before.User, in.User)) {
		return Account{}, &Problem{CodeSignedIn, fmt.Sprintf("this machine already syncs %s as %s", before.Folder, before.User),
			"Run `craft-cloud-agent logout` first, or give another --data-dir"}
	}
	// Whose a marker is shows only after signing in. A folder without one can be refused now.
	if !dir.marked() && !in.Adopt {
		if err := dir.checkUnused(); err != nil {
			return Account{}, err
		}
	}

	a := account{header: thisFormat, Account: in.Account}
	if signedIn && before.Server == in.Server {
		a.Fingerprint = before.Fingerprint
	}
	if err := a.trustServer(ctx, in); err != nil {
		return Account{}, h.explain(err)
	}
	if err := a.newDevice(ctx, in); err != nil {
		return Account{}, h.explain(err)
	}
	if err := h.setUp(ctx, &a, in.Adopt, before.Space); err != nil {
		_ = a.client().RevokeDevice(ctx, a.DeviceID) // its token was never saved
		return Account{}, h.explain(err)
	}
	if signedIn && before.Space == a.Space {
		_ = a.client().RevokeDevice(ctx, before.DeviceID) // it may be revoked already
	}
	return a.Account, nil
}

// trustServer settles which certificate is trusted: the one given, else the one
// pinned before, else any that the system trusts, else the one that the user confirms.
func (a *account) trustServer(ctx context.Context, in SignIn) error {
	a.Fingerprint = cmp.Or(in.Fingerprint, a.Fingerprint)
	err := a.client().Probe(ctx)
	untrusted, ok := errors.AsType[*client.CertificateError](err)
	if !ok {
		return err
	}
	if in.Fingerprint != "" {
		return &Problem{CodeCertificate, fmt.Sprintf("the server's certificate has the fingerprint %s, not the one given", untrusted.Fingerprint),
			"Your password was not sent. Check the address and the fingerprint with the server's admin"}
	}
	// A server may have moved from its own certificate to an authority's, which will be renewed.
	if a.Fingerprint = ""; untrusted.Pinned != "" && a.client().Probe(ctx) == nil {
		return nil
	}
	if err := in.Trust(untrusted); err != nil {
		return err
	}
	a.Fingerprint = untrusted.Fingerprint
	return a.client().Probe(ctx)
}

func (a *account) newDevice(ctx context.Context, in SignIn) error {
	password, err := in.Password()
	if err != nil {
		return err
	}
	_, device, err := a.client().Login(ctx, api.LoginRequest{Username: in.User, Password: password, DeviceName: in.Device})
	if refusal, ok := errors.AsType[*api.Error](err); ok && !refusal.Disabled {
		switch what := "the server refused the sign-in: " + refusal.Message; refusal.Code {
		case api.CodeUnauthorized:
			return &Problem{CodeSignInRefused, what, "Try again, or ask the server's admin to reset your password"}
		case api.CodeInvalid:
			return &Problem{CodeSignInRefused, what, "Check --user and --device-name"}
		}
	}
	a.DeviceID, a.Token = device.DeviceID, device.Token
	return err
}

// setUp marks the folder for the account's space and saves the account. Any saved
// state is that of the space named before.
func (h Home) setUp(ctx context.Context, a *account, adopt bool, before core.SpaceID) error {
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
	if !ours || before != a.Space {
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
func (h Home) Logout(ctx context.Context, local bool) error {
	lock, err := h.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	a, err := h.account()
	if problem := h.diagnose(err); err != nil && (!local || problem == nil || problem.Code == CodeNotSignedIn) {
		return err
	}
	if !local {
		if err := a.client().RevokeDevice(ctx, a.DeviceID); err != nil && api.CodeOf(err) != api.CodeUnauthorized {
			return fmt.Errorf("%w. You are still signed in; `craft-cloud-agent logout --local` signs out without the server", h.explain(err))
		}
	}
	return errors.Join(h.remove(accountFile), h.forgetState())
}
