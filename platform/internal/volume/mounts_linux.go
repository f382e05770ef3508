package volume

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// TablePath is the file that lists this process's mounts.
const TablePath = "/proc/self/mountinfo"

// Mount is a line of the table.
type Mount struct {
	Device uint64
	Point  string
	Kind   Kind
}

// Mounts lists what is mounted.
func Mounts() ([]Mount, error) {
	table, err := os.ReadFile(TablePath)
	return parseMounts(string(table)), err
}

var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace

func parseMounts(table string) (mounts []Mount) {
	const deviceField, pointField = 2, 4
	for line := range strings.Lines(table) {
		fields := strings.Split(line, " ")
		dash := slices.Index(fields, "-") // it ends the optional fields
		if dash <= pointField || dash+1 == len(fields) {
			continue
		}
		var major, minor uint32
		if _, err := fmt.Sscanf(fields[deviceField], "%d:%d", &major, &minor); err == nil {
			mounts = append(mounts, Mount{unix.Mkdev(major, minor), unescape(fields[pointField]), Named(fields[dash+1])})
		}
	}
	return mounts
}
