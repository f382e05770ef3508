// Package volume knows what each type of filesystem on Linux and macOS can and cannot do.
package volume

import (
	"strings"

	"github.com/craft-cloud/craft-cloud/core"
)

// Kind is how a filesystem differs from an ordinary local disk, which is the zero Kind.
type Kind struct {
	Lacks core.Lacks
	// FoldsCase is set if every volume of the type does.
	FoldsCase bool
	// CoarseTimes is set if times move in steps of a second or so.
	CoarseTimes bool
	// Indirect is set if a server or a program stands between this kernel and the files.
	Indirect bool
	// Shared is set if the files may change without this kernel being told.
	Shared bool
}

// TrustedTimes reports whether times are fine-grained and from this machine's clock.
func (k Kind) TrustedTimes() bool { return !k.CoarseTimes && !k.Indirect }

const lacksBoth = core.LacksExec | core.LacksLastingID

// Unknown is the kind that is trusted least.
var Unknown = Kind{Lacks: lacksBoth, Indirect: true, Shared: true}

// Named returns the kind of a filesystem, by the name that mount(8) shows for its type.
func Named(name string) Kind {
	switch name {
	case "vfat", "msdos", "exfat":
		return Kind{Lacks: lacksBoth, FoldsCase: true, CoarseTimes: true}
	case "ntfs", "ntfs3":
		return Kind{Lacks: core.LacksExec}
	case "hfs":
		return Kind{CoarseTimes: true}
	case "fuseblk": // a drive, nearly always exFAT or NTFS, and Linux does not say which
		return Kind{Lacks: lacksBoth, Indirect: true}
	case "fuse.bindfs", "fuse.cryfs", "fuse.encfs", "fuse.fuse-overlayfs", "fuse.gocryptfs", "fuse.mergerfs", "fuse.shfs":
		return Kind{Lacks: core.LacksLastingID, Indirect: true}
	case "nfs", "nfs4", "afs", "ceph", "coda", "gfs2", "lustre", "ocfs2":
		return Kind{Indirect: true, Shared: true}
	case "fuse.ceph-fuse", "fuse.glusterfs", "fuse.sshfs", "virtiofs":
		return Kind{Lacks: core.LacksLastingID, Indirect: true, Shared: true}
	case "cifs", "smb3", "smbfs", "afpfs":
		return Kind{Lacks: lacksBoth, FoldsCase: true, Indirect: true, Shared: true}
	case "9p", "vboxsf", "webdav", "ftp":
		return Unknown
	}
	if strings.Contains(name, "fuse") { // macfuse and osxfuse too
		return Unknown
	}
	return Kind{}
}
