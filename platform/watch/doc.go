// Package watch is the [core.Watcher] of a real disk.
//
// On Linux it keeps one inotify watch for each folder. A folder that appears is
// watched all the way down before its hint is sent, so whatever happens in it is
// either there for the scan that follows or gets a hint of its own.
//
// Linux tells nothing of writes through a memory mapping, through a hard link
// outside the folder, or by another machine on a share. Only a full scan finds those.
package watch
