// Package dylib calls the libraries of macOS without cgo.
package dylib

import (
	"errors"

	"github.com/ebitengine/purego"
)

// System holds libc and libdispatch.
const System = "/usr/lib/libSystem.B.dylib"

// Library is a loaded library. It stays loaded.
type Library struct {
	handle uintptr
	// Err holds every failure so far. Nothing from the library may be used unless it is nil.
	Err error
}

// Open loads the library at path.
func Open(path string) *Library {
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	return &Library{handle, err}
}

// Symbol returns the address of a function or a variable.
func (l *Library) Symbol(name string) (address uintptr) {
	if l.handle != 0 {
		var err error
		address, err = purego.Dlsym(l.handle, name)
		l.Err = errors.Join(l.Err, err)
	}
	return address
}

// Bind makes a func variable call the function of that name.
func Bind[Func any](l *Library, name string, variable *Func) {
	if address := l.Symbol(name); address != 0 {
		purego.RegisterFunc(variable, address)
	}
}
