// Package conformance checks implementations against the promises in package core.
//
// Its subpackages storetest and fstest hold the suites that anyone may import:
// storetest for a MetaStore or a BlobBackend, fstest for an Fs or a Watcher.
package conformance
