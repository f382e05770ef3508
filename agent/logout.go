package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/craft-cloud/craft-cloud/core/api"
)

// SignOut is a request to sign out.
type SignOut struct {
	Local bool `json:"local"` // without telling the server
	Force bool `json:"force"` // even though an outbox holds something
}

// Logout revokes this device and forgets the account. The files stay.
func (a *Agent) Logout(ctx context.Context, in SignOut) error {
	h, command := a.home, "logout"
	if in.Local {
		command += " --local"
	}
	return a.changeAccount(ctx, func() error {
		account, err := h.account()
		if code := codeOf(err); err != nil && (!in.Local || code == "" || code == CodeNotSignedIn) {
			return err
		}
		for _, s := range account.spaces() {
			if err := s.checkSent(ctx, command); err != nil && !in.Force {
				return err
			}
		}
		if !in.Local {
			if err := account.client().RevokeDevice(ctx, account.DeviceID); err != nil && api.CodeOf(err) != api.CodeUnauthorized {
				return fmt.Errorf("%w. You are still signed in; `craft-cloud-agent logout --local` signs out without the server", h.explain(err))
			}
		}
		return errors.Join(h.remove(accountFile, pauseFile), h.forgetSpaces())
	})
}
