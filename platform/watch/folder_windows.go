package watch

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"

	"github.com/craft-cloud/craft-cloud/core"
)

// diskFolder is the absolute path of a watched folder.
type diskFolder string

type folderID struct{ volume, high, low uint32 }

// open leaves other programs free to do anything with the folder.
func (f diskFolder) open(access uint32) (windows.Handle, folderID, error) {
	name, err := windows.UTF16PtrFromString(string(f))
	if err != nil {
		return 0, folderID{}, err
	}
	dir, err := windows.CreateFile(name, access, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OVERLAPPED, 0)
	if err != nil {
		return 0, folderID{}, err
	}
	var info windows.ByHandleFileInformation
	if err = windows.GetFileInformationByHandle(dir, &info); err == nil && info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY == 0 {
		err = core.ErrNotDir
	}
	if err != nil {
		_ = windows.CloseHandle(dir) // the first failure says more
	}
	return dir, folderID{info.VolumeSerialNumber, info.FileIndexHigh, info.FileIndexLow}, err
}

func (f diskFolder) full(path core.Path) string { return filepath.Join(string(f), string(path)) }

func (f diskFolder) isDir(path core.Path) bool {
	info, err := os.Lstat(f.full(path))
	return err == nil && info.IsDir()
}

func (f diskFolder) longName(path core.Path) (string, bool) {
	name, err := windows.UTF16PtrFromString(f.full(path))
	if err != nil {
		return "", false
	}
	var found windows.Win32finddata
	search, err := windows.FindFirstFile(name, &found)
	return windows.UTF16ToString(found.FileName[:]), err == nil && windows.FindClose(search) == nil
}
