package names

import (
	"slices"
	"strings"
)

var bundleExtensions = []string{
	// Video, sound and pictures.
	".band", ".fcpbundle", ".imovielibrary", ".logicx", ".lrlibrary", ".photoslibrary",
	// Documents.
	".key", ".numbers", ".pages", ".rtfd", ".scriv",
	// Programs and their projects.
	".app", ".bundle", ".framework", ".plugin", ".xcodeproj", ".xcworkspace",
}

// IsBundle reports whether a folder of this name is a package: one that its
// program, and the Finder, treat as a single document.
func IsBundle(name string) bool {
	ext := extension(name)
	return slices.ContainsFunc(bundleExtensions, func(known string) bool { return strings.EqualFold(ext, known) })
}
