package core

import "strings"

// Path names something below a synced folder: names as they are spelt on disk,
// joined by slashes. The empty Path is the folder itself.
type Path string

// Join returns the path of name inside p.
func (p Path) Join(name string) Path {
	if p == "" {
		return Path(name)
	}
	return p + "/" + Path(name)
}

// Split returns the folder that holds p, and p's own name.
func (p Path) Split() (dir Path, name string) {
	slash := strings.LastIndexByte(string(p), '/')
	return p[:max(slash, 0)], string(p[slash+1:])
}

// Names returns each name in p, from the top.
func (p Path) Names() []string {
	if p == "" {
		return nil
	}
	return strings.Split(string(p), "/")
}
