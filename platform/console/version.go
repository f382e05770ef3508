package console

import "runtime/debug"

// version is set for a release, by
//
//	-ldflags '-X github.com/craft-cloud/craft-cloud/platform/console.version=v1.2.3'
var version string

// Version returns what --version prints: the release's version, or else what Go
// recorded of the module or the commit, or else "devel".
func Version() string {
	if version != "" {
		return version
	}
	build, _ := debug.ReadBuildInfo()
	return versionOf(build)
}

func versionOf(build *debug.BuildInfo) string {
	if build == nil {
		return "devel"
	}
	if v := build.Main.Version; v != "" && v != "(devel)" {
		return v
	}
	for _, setting := range build.Settings {
		if setting.Key == "vcs.revision" {
			return setting.Value
		}
	}
	return "devel"
}
