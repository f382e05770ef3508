// Package osfs is the [core.Fs] of a real disk.
//
// On Linux every operation walks down from a handle on the synced folder, one
// name at a time, and refuses links at each step. So no race can lead it through
// a link, a path may be of any length, and it needs no recent system call. It
// does need /proc.
//
// Big files pass through the page cache without filling it: see cache_linux.go.
package osfs
