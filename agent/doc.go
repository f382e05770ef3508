// Package agent is the program on each machine: it signs in, and runs the engine
// on a real folder, once or for as long as it is left running.
//
// All that it keeps is in a data folder, a [Home], apart from the synced folder.
// Package client is its side of the protocol, and package state its database.
package agent
