// Package memfs is a [core.Fs] in memory, for tests and simulations. [Fs] is the
// agent's side of it, and [User] is that of a person and their programs.
//
// It starts no goroutine and depends on no map's order. Given the same calls,
// clock and random source, it gives the same results.
//
// # The model
//
// There are files, folders and links, and no hard links. Everything belongs to
// one user who is not root, so the owner's permission bits apply to both sides.
// An operation that fails changes nothing, except for [User.RemoveAll] and the
// folders made on the way to a file. A file counts against its volume's capacity
// by its size, until it has no name and is closed.
//
// # What a crash keeps
//
// Each volume has a journal of its folder operations: making, removing, renaming
// and exchanging entries. Flushing a folder commits the journal up to the last
// operation that touched that folder's entries. [Fs.Crash] keeps what is committed
// and a random prefix of the rest. So each operation is whole or undone, none
// survives without those before it, and the result is a tree that once existed.
// Real disks may reorder more than that.
//
// Flushing a file saves its bytes, permissions and times, but not its name. Each
// file that changed since then suffers one of these, whatever became of its name:
//
//   - it keeps everything;
//   - it goes back to how it was last flushed, or to empty if it never was;
//   - its bytes go back, but its permissions and times do not;
//   - if it was written as a [core.Draft], it keeps its size but a random range
//     goes back to the flushed bytes, or to zeros beyond them.
//
// The permissions and times of folders, and what is mounted where, always survive.
package memfs
