//go:build !linux

package pages

// allocate relies on Go starting every large object on a page.
func allocate() *Buffer { return new(Buffer) }

func free(*Buffer) {}
