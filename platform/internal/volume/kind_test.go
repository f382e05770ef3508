package volume

import (
	"testing"

	"github.com/craft-cloud/craft-cloud/core"
)

func TestKindsByName(t *testing.T) {
	for name, want := range map[string]struct{ exec, events, times bool }{
		"ext4": {true, true, true}, "apfs": {true, true, true}, "hfs": {true, true, false},
		"exfat": {false, true, false}, "msdos": {false, true, false}, "fuseblk": {false, true, false},
		"ntfs3": {false, true, true}, "fuse.gocryptfs": {true, true, false},
		"nfs": {true, false, false}, "fuse.sshfs": {true, false, false},
		"smbfs": {}, "cifs": {}, "webdav": {}, "fuse": {}, "fuse.rclone": {}, "macfuse": {},
	} {
		kind := Named(name)
		if kind.Lacks&core.LacksExec == 0 != want.exec || kind.Shared == want.events || kind.TrustedTimes() != want.times {
			t.Errorf("%s is %+v, want %+v", name, kind, want)
		}
	}
}
