// Package core is the vocabulary that every other package shares, and the four
// interfaces that can be swapped: [MetaStore] and [BlobBackend] under the
// server, [Fs] and [Watcher] under the agent.
//
// Neither it nor its subpackages do any I/O. Package conformance checks an
// implementation against the promises written here.
package core
