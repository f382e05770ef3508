package osfs

import (
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
)

// volume is the disk that holds the whole folder: one mounted inside is a link.
type volume struct {
	format string // "NTFS", "exFAT" and so on
	remote bool
}

// Classes of facts about a volume.
const (
	fsSizeInformation   = 3
	fsDeviceInformation = 4
)

var ntQueryVolumeInformationFile = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtQueryVolumeInformationFile")

func getVolumeInformation[T any](handle windows.Handle, class uintptr, info *T) error {
	var result windows.IO_STATUS_BLOCK
	code, _, _ := ntQueryVolumeInformationFile.Call(uintptr(handle), uintptr(unsafe.Pointer(&result)),
		uintptr(unsafe.Pointer(info)), unsafe.Sizeof(*info), class)
	if status := windows.NTStatus(code); status != windows.STATUS_SUCCESS {
		return status
	}
	return nil
}

func volumeOf(root windows.Handle) (volume, error) {
	var format [windows.MAX_PATH + 1]uint16
	if err := windows.GetVolumeInformationByHandle(root, nil, 0, nil, nil, nil, &format[0], uint32(len(format))); err != nil {
		return volume{}, err
	}
	const remoteDevice = 0x10
	var device struct{ kind, characteristics uint32 }
	err := getVolumeInformation(root, fsDeviceInformation, &device)
	return volume{format: windows.UTF16ToString(format[:]), remote: device.characteristics&remoteDevice != 0}, err
}

// native reports whether it has fine times and IDs that last. A share's word is
// not taken for it: Samba calls any disk NTFS.
func (v volume) native() bool { return !v.remote && (v.format == "NTFS" || v.format == "ReFS") }

// wideIDs reports whether it takes 128 bits to tell its files apart.
func (v volume) wideIDs() bool { return !v.remote && v.format == "ReFS" }

func (v volume) lacks() core.Lacks {
	if v.native() {
		return core.LacksExec
	}
	return core.LacksExec | core.LacksLastingID
}

func (v volume) traits() core.FsTraits {
	return core.FsTraits{
		FoldsCase:        true,
		TrustedTimes:     v.native(),
		SeesWriters:      !v.remote,  // a share may not know of writers on its own machine
		UniqueIDs:        v.native(), // an NTFS ID counts how often its slot was used
		ProtectsReadOnly: true,
	}
}
