package api

import (
	"time"

	"github.com/craft-cloud/craft-cloud/core"
)

// Bounds on an account's tokens and keys.
const (
	MaxTokens        = 100 // that have not expired
	MaxKeys          = 50
	DefaultTokenLife = 90 * 24 * time.Hour
	MaxTokenLife     = 3650 * 24 * time.Hour
	ChallengeLife    = 2 * time.Minute
)

// OwnSpace is what every account calls its personal space.
const OwnSpace = "me"

// TokenRequest is the body of POST /tokens. Only Scope is needed.
type TokenRequest struct {
	Scope        core.Scope `json:"scope"`
	Space        string     `json:"space,omitempty"`
	Name         string     `json:"name,omitempty"`
	ExpiresIn    *int64     `json:"expires_in,omitempty"` // seconds
	NeverExpires bool       `json:"never_expires,omitzero"`
}

// Token describes a credential for scripts, without its secret.
type Token struct {
	ID       core.DeviceID `json:"id"`
	Name     string        `json:"name"`
	Scope    core.Scope    `json:"scope"`
	Space    string        `json:"space"` // empty once that is removed
	Created  time.Time     `json:"created"`
	LastUsed time.Time     `json:"last_used"`
	Expires  time.Time     `json:"expires,omitzero"` // absent if it never does
	Expired  bool          `json:"expired"`
}

// NewToken answers POST /tokens. Its secret is shown only once.
type NewToken struct {
	Token
	Secret string `json:"token"`
}

// Tokens answers GET /tokens.
type Tokens struct {
	Tokens []Token `json:"tokens"`
}

// KeyRequest is the body of POST /keys.
type KeyRequest struct {
	// PublicKey is the line of a .pub file. Its comment becomes the key's name.
	PublicKey string `json:"public_key"`
}

// Key is an SSH key that may sign in to an account.
type Key struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Type        string    `json:"type"`
	Fingerprint string    `json:"fingerprint"` // as ssh-keygen -l prints it
	Created     time.Time `json:"created"`
}

// Keys answers GET /keys.
type Keys struct {
	Keys []Key `json:"keys"`
}

// Challenge answers POST /auth/challenge. It is good for one try within [ChallengeLife].
type Challenge struct {
	Challenge string `json:"challenge"`
}

// Statement is what a key signs: who signs in, and to which server as the client met it.
type Statement struct {
	Challenge string `json:"challenge"`
	Username  string `json:"username"`
	// Server is the URL that was dialled. For plain HTTP it has the IP address that answered.
	Server string `json:"server"`
	// Certificate is the SHA-256 of the one that the server showed, in hex. Plain HTTP has none.
	Certificate string `json:"certificate"`
}

// Proof is a signed statement.
type Proof struct {
	Statement
	Signature string `json:"signature"` // as ssh-keygen -Y sign writes it
}

// KeyLoginRequest is the body of POST /auth/key-login, which a [LoginResponse] answers.
type KeyLoginRequest struct {
	Proof
	DeviceName string `json:"device_name"`
}
