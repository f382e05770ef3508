//go:build !linux

package disk

import "os"

// Only Linux goes around the page cache. Elsewhere these leave the whole job to the caller.

func writeDirect(*os.File, []byte) (done int) { return 0 }

func readDirect(*os.File, []byte, int64) (done int) { return 0 }
