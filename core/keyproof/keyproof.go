// Package keyproof reads SSH public keys, and signs and checks the statement with
// which one signs in.
//
// Signatures are in OpenSSH's SSHSIG form, in a namespace of our own. So none can
// pass for an SSH login or a signed commit, nor the other way round.
package keyproof

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/craft-cloud/craft-cloud/core/api"
)

// Namespace is what ssh-keygen -Y takes after -n.
const Namespace = "craft-cloud-sign-in"

// message refuses line breaks, with which a server could make its challenge spell another server's name.
func message(s api.Statement) ([]byte, error) {
	if strings.ContainsFunc(s.Challenge+s.Username+s.Server+s.Certificate, unicode.IsControl) {
		return nil, errors.New("the challenge, the username or the server's address holds a control character")
	}
	return fmt.Appendf(nil, "craft-cloud sign-in 1\nchallenge=%s\nusername=%s\nserver=%s\ncertificate=%s\n",
		s.Challenge, s.Username, s.Server, s.Certificate), nil
}

// Sign proves that the holder of a key makes a statement.
func Sign(statement api.Statement, key ssh.Signer) (api.Proof, error) {
	text, err := message(statement)
	if err != nil {
		return api.Proof{}, err
	}
	signature, err := sshsig.Sign(bytes.NewReader(text), key, sshsig.HashSHA512, Namespace)
	if err != nil {
		return api.Proof{}, err
	}
	return api.Proof{Statement: statement, Signature: string(sshsig.Armor(signature))}, nil
}

// Verify returns the key that signed a proof. Whose key that is, and whether the
// statement is true, is for the caller to check.
func Verify(proof api.Proof) (ssh.PublicKey, error) {
	text, err := message(proof.Statement)
	if err != nil {
		return nil, err
	}
	signature, err := sshsig.Unarmor([]byte(proof.Signature)) // which refuses RSA with SHA-1
	if err != nil {
		return nil, err
	}
	if err := CheckKey(signature.PublicKey); err != nil {
		return nil, err
	}
	if err := sshsig.Verify(bytes.NewReader(text), signature, signature.PublicKey, signature.HashAlgorithm, Namespace); err != nil {
		return nil, err
	}
	return signature.PublicKey, nil
}
