package sshkey

import (
	"io"
	"os"
	"strings"
)

const pipes = `\\.\pipe\`

// dialAgent passes over the SSH_AUTH_SOCK of Git Bash, which names a plain file.
func dialAgent() (io.ReadWriteCloser, error) {
	pipe := os.Getenv("SSH_AUTH_SOCK")
	if !strings.HasPrefix(pipe, pipes) {
		pipe = pipes + "openssh-ssh-agent"
	}
	return os.OpenFile(pipe, os.O_RDWR, 0)
}
