package host

import (
	"os"
	"syscall"
)

// processAttributes keeps a console's Ctrl-C from a plugin that the server still needs.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// killChildren does nothing here. A plugin's children see their standard input end.
func killChildren(*os.Process) {}
