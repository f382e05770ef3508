package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const preamble = `Third-party notices for Craft Cloud

Craft Cloud's programs contain code from Go and from the Go modules below, though
not every program contains every one. Their code is used unchanged. The source of
each module is at the address that its name gives, and "go mod download
NAME@VERSION" fetches it.
`

func writeNotices(to io.Writer, modules []module) error {
	out := bufio.NewWriter(to)
	fmt.Fprint(out, preamble)
	rule := strings.Repeat("=", 80)
	for _, m := range modules {
		fmt.Fprintf(out, "\n%s\n%s %s\n%[1]s\n", rule, m.path, m.version)
		for _, name := range slices.Sorted(maps.Keys(m.texts)) {
			fmt.Fprintf(out, "\n--- %s ---\n\n%s\n", name, bytes.TrimRight(m.texts[name], "\r\n"))
		}
	}
	return out.Flush()
}
