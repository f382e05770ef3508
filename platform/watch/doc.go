// Package watch is the [core.Watcher] of a real disk, from the system's events.
// Where it fails, package poll takes over.
//
// On Linux it keeps one inotify watch for each folder. A folder that appears is
// watched all the way down before its hint is sent, so whatever happens in it is
// either there for the scan that follows or gets a hint of its own. macOS and
// Windows watch the whole tree from its root.
//
// Linux and macOS tell nothing of what another machine does on a share, so shares
// are refused there. Only a full scan is sure to find writes through a memory
// mapping, or through a hard link outside the folder.
package watch
