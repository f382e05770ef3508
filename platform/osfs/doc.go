// Package osfs is the [core.Fs] of a real disk.
//
// Every operation walks down from a handle on the synced folder, one name at a
// time, and refuses links at each step. So no race can lead it through a link,
// and a path may be of any length. Linux and macOS share the unix files. Linux
// needs no recent system call, but does need /proc.
//
// On both, big files pass through the system's cache without filling it.
package osfs
