// Package pb is generated from the files in plugins/proto.
package pb

//go:generate go run -C ../../../tools/protogen . ../../plugins/proto ../../plugins/internal/pb
