package fstest

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
)

const sandboxVariable = "CRAFT_CLOUD_TEST_SANDBOX"

func inSandbox() bool { return os.Getenv(sandboxVariable) != "" }

// Sandboxed runs the body of a top-level test in a process with namespaces of its
// own. There, whoever started the tests is bound by permissions, and may mount
// volumes and lower the limits in /proc/sys/user without affecting anyone else.
// The test is skipped on a system that does not allow that.
func Sandboxed(t *testing.T, body func()) {
	if inSandbox() {
		dir := t.TempDir()
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, ""); err != nil {
			t.Skip("this system's sandboxes may not mount:", err)
		}
		if err := syscall.Unmount(dir, 0); err != nil {
			t.Fatal(err)
		}
		body()
		return
	}
	const ordinaryID, capSysAdmin, capSysResource = 1000, 21, 24
	child := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.timeout=5m", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	child.Env = append(os.Environ(), sandboxVariable+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: ordinaryID, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: ordinaryID, HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{capSysAdmin, capSysResource},
	}
	output, err := child.CombinedOutput()
	t.Logf("in the sandbox:\n%s", output)
	switch {
	case child.Process == nil:
		t.Skip("this system allows no sandbox:", err)
	case err != nil:
		t.Fatal(err)
	case bytes.Contains(output, []byte("--- SKIP: "+t.Name()+" ")):
		t.SkipNow()
	}
}
