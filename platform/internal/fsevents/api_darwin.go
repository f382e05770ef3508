package fsevents

import (
	"errors"
	"sync"

	"github.com/ebitengine/purego"

	"github.com/craft-cloud/craft-cloud/platform/internal/dylib"
)

// api is what a stream needs of macOS. Each uintptr is a reference to something that macOS owns.
type api struct {
	newString      func(allocator uintptr, text string, encoding uint32) uintptr
	newArray       func(allocator uintptr, values *uintptr, count int, callbacks uintptr) uintptr
	release        func(object uintptr)
	arrayCallbacks uintptr

	newQueue     func(label string, attributes uintptr) uintptr
	releaseQueue func(queue uintptr)

	newStream     func(allocator, callback uintptr, context *streamContext, paths uintptr, since uint64, latency float64, flags uint32) uintptr
	setQueue      func(stream, queue uintptr)
	start         func(stream uintptr) bool
	stop          func(stream uintptr)
	invalidate    func(stream uintptr)
	releaseStream func(stream uintptr)
	callback      uintptr
}

// streamContext is FSEventStreamContext. Only info is used.
type streamContext struct{ _, info, _, _, _ uintptr }

var loadAPI = sync.OnceValues(func() (*api, error) {
	a := &api{callback: purego.NewCallback(deliver)} // callbacks are never freed, so all streams share one

	foundation := dylib.Open("/System/Library/Frameworks/CoreFoundation.framework/CoreFoundation")
	dylib.Bind(foundation, "CFStringCreateWithCString", &a.newString)
	dylib.Bind(foundation, "CFArrayCreate", &a.newArray)
	dylib.Bind(foundation, "CFRelease", &a.release)
	a.arrayCallbacks = foundation.Symbol("kCFTypeArrayCallBacks")

	system := dylib.Open(dylib.System)
	dylib.Bind(system, "dispatch_queue_create", &a.newQueue)
	dylib.Bind(system, "dispatch_release", &a.releaseQueue)

	services := dylib.Open("/System/Library/Frameworks/CoreServices.framework/CoreServices")
	dylib.Bind(services, "FSEventStreamCreate", &a.newStream)
	dylib.Bind(services, "FSEventStreamSetDispatchQueue", &a.setQueue)
	dylib.Bind(services, "FSEventStreamStart", &a.start)
	dylib.Bind(services, "FSEventStreamStop", &a.stop)
	dylib.Bind(services, "FSEventStreamInvalidate", &a.invalidate)
	dylib.Bind(services, "FSEventStreamRelease", &a.releaseStream)

	return a, errors.Join(foundation.Err, system.Err, services.Err)
})
