//go:build unix && !linux

package host

import "syscall"

// processAttributes keeps a terminal's Ctrl-C from a plugin that the server still needs.
func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
