//go:build unix

package host

import (
	"os"
	"syscall"
)

// killChildren ends what a plugin left running, such as the real program behind a script.
func killChildren(plugin *os.Process) {
	_ = syscall.Kill(-plugin.Pid, syscall.SIGKILL) // Usually there is none.
}
