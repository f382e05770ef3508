package host

import "syscall"

// processAttributes keeps a terminal's Ctrl-C from a plugin that the server still
// needs, and has the kernel kill even one that ignores its standard input.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
