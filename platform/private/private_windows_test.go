package private_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/platform/private"
)

func TestOnlyTheUserAndTheSystemHaveAccess(t *testing.T) {
	dir, file := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "token")
	must(t, private.MkdirAll(dir))
	must(t, private.WriteFile(file, nil))
	token, err := windows.GetCurrentProcessToken().GetTokenUser()
	must(t, err)
	for _, path := range []string{dir, file} {
		descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
		must(t, err)
		list, _, err := descriptor.DACL()
		must(t, err)
		if list == nil || list.AceCount == 0 {
			t.Fatalf("%s has %v", path, descriptor)
		}
		for i := range uint32(list.AceCount) {
			var entry *windows.ACCESS_ALLOWED_ACE
			must(t, windows.GetAce(list, i, &entry))
			if sid := (*windows.SID)(unsafe.Pointer(&entry.SidStart)); !sid.Equals(token.User.Sid) && !sid.IsWellKnown(windows.WinLocalSystemSid) {
				t.Errorf("%s is open to %v", path, sid)
			}
		}
	}
}

func TestWriteFileWaitsForAReader(t *testing.T) {
	path := filepath.Join(t.TempDir(), "status")
	must(t, private.WriteFile(path, nil))
	reader, err := os.Open(path)
	must(t, err)
	time.AfterFunc(100*time.Millisecond, func() { reader.Close() })
	must(t, private.WriteFile(path, []byte("new")))
}
