// Package backends holds the stores that are built into the server, one package
// each: sqlite for core.MetaStore, disk and memory for core.BlobBackend.
//
// They hold no rules of the product, and each passes its suite in
// conformance/storetest.
package backends
