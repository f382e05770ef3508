// Package plugins turns a Go type into a store plugin for Craft Cloud: a program
// of its own, which the server starts and calls. Its main is one call:
//
//	func main() {
//		plugins.ServeBlobs(func(ctx context.Context, config plugins.Config) (core.BlobBackend, error) {
//			return mystore.Open(ctx, config.Options["url"])
//		})
//	}
//
// Errors reach the server as text, and as whichever error of package core they
// wrap. docs/plugins.md is the guide, and package host is the server's side.
package plugins

import (
	"context"

	"github.com/hashicorp/go-hclog"

	"github.com/craft-cloud/craft-cloud/core"
	"github.com/craft-cloud/craft-cloud/plugins/internal/wire"
)

// Config is what the server tells a plugin when it starts.
type Config struct {
	// Options is the admin's options table, with each value as text. It may hold secrets.
	Options map[string]string
	// Dir is the absolute path of a private folder, which exists and outlasts the process.
	Dir string
	// Scratch is set by the conformance suite, for a metadata store only. It asks
	// for a throwaway store apart from all real data, identified by Dir: empty the
	// first time, and the same for every process that is given the same Dir.
	Scratch bool
	// Log writes to the server's log, as do standard output and standard error.
	Log hclog.Logger
}

// ServeBlobs serves the backend that open returns, and exits when the server is
// done with it. A backend that is an [io.Closer] is closed first.
//
// The context that open gets ends when it returns. The backend is given only
// valid keys, and offsets that are not negative.
func ServeBlobs(open func(context.Context, Config) (core.BlobBackend, error)) {
	serve(wire.Blobs, open, wire.RegisterBlobs)
}

// ServeMeta serves the store that open returns, and closes it and exits when the
// server is done with it. The context that open gets ends when it returns.
func ServeMeta(open func(context.Context, Config) (core.MetaStore, error)) {
	serve(wire.Meta, open, wire.RegisterMeta)
}
