package engine

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/core/names"
)

// volumeMark holds a random number that tells one drive mounted in the folder
// from another, which device numbers do not.
const volumeMark = names.Private + "/volume"

// identifyVolume returns what stands for the ID of the folder that a volume is
// mounted on. With adopt, a volume that has no mark gets one if it can be written.
func (e *Engine) identifyVolume(top core.Path, stat core.Stat, adopt bool) core.FileID {
	path := top.Join(volumeMark)
	mark, err := e.readNumber(path)
	if err == nil && mark == 0 && adopt {
		mark = e.randomNumber()
		_ = e.Disk.Mkdir(top.Join(names.Private)) // if it is not there after this, the write fails
		err = errors.Join(e.writeNumber(path, mark), e.Disk.Flush([]core.Path{path, top.Join(names.Private), top}))
	}
	if err != nil || mark == 0 {
		return stat.ID
	}
	return core.FileID(mark)
}

// numberFormat starts a file that holds one number.
const numberFormat = "CCS1"

// readNumber returns zero if there is no file that can be read as one.
func (e *Engine) readNumber(path core.Path) (uint64, error) {
	file, err := e.Disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("read %s: %w", path, err)
	}
	defer file.Close()
	var data [len(numberFormat) + 8]byte
	if _, err := file.ReadAt(data[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, fmt.Errorf("read %s: %w", path, err)
	}
	if string(data[:len(numberFormat)]) != numberFormat {
		return 0, nil
	}
	return binary.BigEndian.Uint64(data[len(numberFormat):]), nil
}

func (e *Engine) writeNumber(path core.Path, number uint64) error {
	file, err := e.Disk.OpenDraft(path)
	if err == nil {
		_, err = file.WriteAt(binary.BigEndian.AppendUint64([]byte(numberFormat), number), 0)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// randomNumber leaves room to count up from it.
func (e *Engine) randomNumber() uint64 {
	random := e.NewID()
	return binary.BigEndian.Uint64(random[8:]) >> 1
}

// room is what one job's downloads may still take of each volume, by draft folder.
// One that cannot fit is not begun, since it would fill the disk for the user too.
type room struct {
	e    *Engine
	left map[core.Path]int64
}

func (e *Engine) newRoom() room { return room{e, map[core.Path]int64{}} }

func (r room) take(id core.NodeID) (fits bool) {
	e := r.e
	draft, size := e.draftPath(id, e.landingFolder(id)), e.trees.Remote.Get(id).Size
	folder, _ := draft.Split()
	if _, measured := r.left[folder]; !measured {
		var err error
		if r.left[folder], err = e.Disk.Room(volumeOf(folder)); err != nil {
			r.left[folder] = math.MaxInt64 // only trying will tell
		}
	}
	if size > r.left[folder] {
		begun, _ := e.Disk.Stat(draft)
		if size -= begun.Size; size > r.left[folder] {
			_ = e.Disk.Remove(draft) // the room matters more than resuming
			return false
		}
	}
	r.left[folder] -= size
	return true
}

// volumeOf returns the top of the volume that a draft folder serves.
func volumeOf(drafts core.Path) core.Path {
	private, _ := drafts.Split()
	top, _ := private.Split()
	return top
}
