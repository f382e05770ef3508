package sshkey

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// fromAgent keeps its connection for as long as the command runs.
func fromAgent(public ssh.PublicKey) (ssh.Signer, error) {
	conn, err := dialAgent()
	if err != nil {
		return nil, fmt.Errorf("ssh-agent cannot be reached (%w)", err)
	}
	// Without a Close method the client takes turns to write and read, as a Windows pipe needs.
	signers, err := agent.NewClient(struct{ io.ReadWriter }{conn}).Signers()
	for _, signer := range signers {
		if bytes.Equal(signer.PublicKey().Marshal(), public.Marshal()) {
			return signer, nil
		}
	}
	_ = conn.Close() // nothing was written that could be lost
	if err != nil {
		return nil, fmt.Errorf("ssh-agent does not list its keys (%w)", err)
	}
	return nil, errors.New("ssh-agent does not hold it")
}
