// Package backends holds the stores, one package each: sqlite and postgres for
// core.MetaStore; disk, bucket, sftp and memory for core.BlobBackend.
//
// They hold no rules of the product, and each passes its suite in
// conformance/storetest.
package backends
