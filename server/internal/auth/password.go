package auth

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"
)

// Cost is the work of one Argon2id hash. Each hash records its own, so it can change.
type Cost struct {
	MemoryKiB uint32
	Passes    uint32
}

// DefaultCost is OWASP's recommendation for little memory.
var DefaultCost = Cost{MemoryKiB: 19 << 10, Passes: 2}

const (
	hashPrefix = "$argon2id$v=19$"
	costFormat = "m=%d,t=%d,p=1"
	saltSize   = 16
	keySize    = 32
	// maxMemoryKiB keeps a damaged record from exhausting the server.
	maxMemoryKiB = 1 << 20
)

type passwordHash struct {
	cost      Cost
	salt, key []byte
}

// unmatchable costs as much to check as a real hash, and fits no password.
func unmatchable(cost Cost) passwordHash {
	return passwordHash{cost: cost, salt: make([]byte, saltSize), key: make([]byte, keySize)}
}

func hashPassword(password string, cost Cost) passwordHash {
	h := passwordHash{cost: cost, salt: make([]byte, saltSize)}
	rand.Read(h.salt)
	h.key = h.derive(password)
	return h
}

// derive composes accents first, as keyboards differ in how they send them.
func (h passwordHash) derive(password string) []byte {
	return argon2.IDKey(norm.NFC.Bytes([]byte(password)), h.salt, h.cost.Passes, h.cost.MemoryKiB, 1, keySize)
}

func (h passwordHash) matches(password string) bool {
	return subtle.ConstantTimeCompare(h.derive(password), h.key) == 1
}

// String returns the PHC form, which is what is stored.
func (h passwordHash) String() string {
	encode := base64.RawStdEncoding.EncodeToString
	return hashPrefix + fmt.Sprintf(costFormat, h.cost.MemoryKiB, h.cost.Passes) + "$" + encode(h.salt) + "$" + encode(h.key)
}

var errUnreadableHash = errors.New("the stored password is damaged or from a newer release; reset it")

func parseHash(text string) (passwordHash, error) {
	rest, known := strings.CutPrefix(text, hashPrefix)
	fields := strings.Split(rest, "$")
	if !known || len(fields) != 3 {
		return passwordHash{}, errUnreadableHash
	}
	var cost Cost
	_, costErr := fmt.Sscanf(fields[0], costFormat, &cost.MemoryKiB, &cost.Passes)
	salt, saltErr := base64.RawStdEncoding.DecodeString(fields[1])
	key, keyErr := base64.RawStdEncoding.DecodeString(fields[2])
	if errors.Join(costErr, saltErr, keyErr) != nil || cost.Passes == 0 || cost.MemoryKiB > maxMemoryKiB {
		return passwordHash{}, errUnreadableHash
	}
	return passwordHash{cost: cost, salt: salt, key: key}, nil
}
