package fstest

import (
	"path"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
)

// UnderWine reports whether this Windows is really Wine.
func UnderWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}

// Excuses holds, by the name of a case, the reason why it cannot pass.
type Excuses map[string]string

// Skip skips the running case if it is excused.
func (e Excuses) Skip(t *testing.T) {
	t.Helper()
	if reason, excused := e[strings.ReplaceAll(path.Base(t.Name()), "_", " ")]; excused {
		t.Skip(reason)
	}
}
