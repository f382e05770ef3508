// Package agent is the program on each machine: it signs in, and runs an engine
// on the folder of each space, once or for as long as it is left running.
//
// An [Agent] has what the spaces share: the account, the lock, the control API, the
// pause and the limit. A worker has what is one space's own.
//
// All that it keeps is in a data folder, a [Home], apart from the synced folders.
// Package client is its side of the protocol, package state its database, and
// package replica what stands between the engine and the server of a live space.
package agent
