package agent

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/craft-cloud/craft-cloud/agent/client"
	"github.com/craft-cloud/craft-cloud/agent/replica"
	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/api"
	"github.com/craft-cloud/craft-cloud/engine"
	"github.com/craft-cloud/craft-cloud/platform/console"
)

// Problem is a failure that trying again will not mend: it needs a person.
// Nothing has been deleted because of it.
type Problem struct {
	Code Code   `json:"code"`
	What string `json:"what"`
	Next string `json:"next"`
}

func (p *Problem) Error() string { return fmt.Sprintf("%s (%s). %s", p.What, p.Code, p.Next) }

// Code is stable, for programs to match.
type Code string

// The problems.
const (
	CodeNotSignedIn   Code = "not_signed_in"
	CodeSignedIn      Code = "already_signed_in"
	CodeSignInRefused Code = "sign_in_refused"
	CodeRevoked       Code = "device_revoked"
	CodeDisabled      Code = "account_disabled"
	CodeCertificate   Code = "certificate_untrusted"
	CodeIncompatible  Code = "incompatible_server"
	CodeRefused       Code = "request_refused"
	CodeDamagedData   Code = "damaged_server_data"
	CodeDamagedFile   Code = "damaged_file"
	CodeSettings      Code = "bad_settings"
	CodeNewerFormat   Code = "newer_format"
	CodeBusy          Code = "another_agent"
	CodeFolderMissing Code = "folder_missing"
	CodeWrongFolder   Code = "wrong_folder"
	CodeFolderInUse   Code = "folder_not_empty"
	CodeNested        Code = "folders_nested"
	CodeNothingToSync Code = "nothing_to_sync"
	CodeNotMember     Code = "not_a_member"
	CodeDiverged      Code = "base_divergence"
)

// Refusal means that what was asked for cannot be done as it was asked. Nothing has changed.
type Refusal struct {
	Code    Code
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// The refusals.
const (
	CodeBadRequest  Code = "bad_request"
	CodeNoSuchPath  Code = "no_such_path"
	CodeChanged     Code = "changed" // since the caller last looked
	CodePaused      Code = "paused"
	CodeNoSuchSpace Code = "no_such_space"
	CodeUnsent      Code = "unsent" // an outbox would be dropped
)

func refuse(code Code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

// codeOf is empty unless err is a [Problem].
func codeOf(err error) Code {
	if problem := (space{}).diagnose(err); problem != nil {
		return problem.Code
	}
	return ""
}

const loginAgain = "run `craft-cloud-agent login` again"

// aboutFolder reports whether the problem can be looked at again without the network.
func (p *Problem) aboutFolder() bool {
	return p.Code == CodeFolderMissing || p.Code == CodeWrongFolder || p.Code == CodeNested || p.Code == CodeBusy
}

// NeedsPerson reports whether a failure is one that trying again will not mend.
func NeedsPerson(err error) bool { return (space{}).diagnose(err) != nil }

// diagnose returns err as a [Problem] if it is one, and otherwise nil.
func (s space) diagnose(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	if untrusted, ok := errors.AsType[*client.CertificateError](err); ok {
		// Neither advice is to pin: login does that only if no authority vouches for the certificate.
		next := "If the server's admin confirms that fingerprint, " + loginAgain + "; if not, a Wi-Fi sign-in page may be in the way, or someone may be posing as the server"
		if invalid, ok := errors.AsType[x509.CertificateInvalidError](untrusted.Cause); ok && invalid.Reason == x509.Expired {
			next = "Check this machine's clock, or ask the server's admin to renew the certificate"
		}
		return &Problem{CodeCertificate, untrusted.Error(), "Nothing was sent to it. " + next}
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Disabled {
		return &Problem{CodeDisabled, refusal.Message, "Your files are untouched, and a device that was signed in works again once it is enabled"}
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.ReadOnly {
		return nil // it passes, as an outage does
	}
	switch code := api.CodeOf(err); {
	case code == api.CodeUnauthorized:
		return &Problem{CodeRevoked, "the server no longer accepts this device", "It answered: " + err.Error() + ". Your files are untouched. To go on syncing, " + loginAgain}
	case code == api.CodeNotFound && s.Live():
		return s.notMember()
	case code == api.CodeInvalid, code == api.CodeForbidden, code == api.CodeNotFound, code == api.CodeTooLarge, code == api.CodeConflict:
		return &Problem{CodeRefused, "the server refused a request: " + err.Error(), "Check that the agent and the server are up to date, and tell the server's admin"}
	case errors.Is(err, client.ErrIncompatible):
		return &Problem{CodeIncompatible, err.Error(), "Your files are untouched"}
	case errors.Is(err, engine.ErrDamagedData):
		return &Problem{CodeDamagedData, err.Error(), "None of it was written to your files. Tell the server's admin"}
	case errors.Is(err, engine.ErrDamagedState):
		return &Problem{CodeDamagedFile, fmt.Sprintf("%s is damaged: %v", s.path(stateFile), err),
			"Remove that file and sync again: every file is then compared with the server's, and none is deleted"}
	case errors.Is(err, replica.ErrDiverged):
		return &Problem{CodeDiverged, err.Error(), "Your files and the outbox are untouched. Tell the server's admin, and have them run `craft-cloud-server verify`"}
	case errors.Is(err, replica.ErrDamaged):
		return &Problem{CodeDamagedFile, fmt.Sprintf("%s is damaged: %v", s.path(replicaFile), err),
			"Run `craft-cloud-agent remove --force " + console.ShellWord(s.Name) + "`, then " + s.setUpAgain() + ": every file is compared with the server's, and none is deleted"}
	case errors.Is(err, core.ErrNewerFormat) && s.Live():
		return newerFormat("a file in " + s.dir())
	case errors.Is(err, core.ErrNewerFormat):
		return newerFormat(s.path(stateFile))
	}
	return nil
}

// explain returns a failure that is no one space's, as a [Problem] if it is one.
func (h Home) explain(err error) error { return space{home: h}.explain(err) }

// explain returns err, as a [Problem] if it is one.
func (s space) explain(err error) error {
	// SQLite reports a disk that fails a read as a damaged file, which nobody should then remove.
	for file, damage := range map[string]error{stateFile: engine.ErrDamagedState, replicaFile: replica.ErrDamaged} {
		if !errors.Is(err, damage) {
			continue
		}
		if failure := readThrough(s.path(file)); failure != nil {
			return fmt.Errorf("the saved state cannot be read: %w; check its disk", failure)
		}
	}
	if problem := s.diagnose(err); problem != nil {
		return problem
	}
	return err
}

func readThrough(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, file)
	return err
}

func newerFormat(path string) *Problem {
	return &Problem{CodeNewerFormat, path + " was written by a newer release", "Upgrade craft-cloud-agent"}
}

func (s space) notMember() *Problem {
	return &Problem{CodeNotMember, "you are no longer a member of the space " + s.Name + ", or it has been removed",
		"Your files are untouched. Ask the server's admin for access, or run `craft-cloud-agent remove " + console.ShellWord(s.Name) + "`"}
}
