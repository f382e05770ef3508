package engine

import (
	"errors"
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
