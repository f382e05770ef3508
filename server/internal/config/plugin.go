package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Plugin is a store that runs as a program of its own.
type Plugin struct {
	Command []string `toml:"command"`
	SHA256  string   `toml:"sha256"`
	Options Options  `toml:"options"`
}

// Options are a plugin's own settings, as text.
type Options map[string]string

// errOptions starts the errors of UnmarshalTOML, which quote no value.
var errOptions = errors.New("options is a table whose values are text, numbers, true or false")

// localLayouts are TOML's times that have no zone, by the names of the zones that the decoder lends them.
var localLayouts = map[string]string{
	"date-local":     time.DateOnly,
	"time-local":     "15:04:05.999999999",
	"datetime-local": "2006-01-02T15:04:05.999999999",
}

// UnmarshalTOML takes a table of scalars.
func (o *Options) UnmarshalTOML(data any) error {
	table, ok := data.(map[string]any)
	if !ok {
		return errOptions
	}
	*o = Options{}
	for name, value := range table {
		switch value := value.(type) {
		case string, int64, bool:
			(*o)[name] = fmt.Sprint(value)
		case float64:
			(*o)[name] = strconv.FormatFloat(value, 'f', -1, 64)
		case time.Time:
			(*o)[name] = value.Format(cmp.Or(localLayouts[value.Location().String()], time.RFC3339Nano))
		default:
			return fmt.Errorf("%w, and %q is none of these", errOptions, name)
		}
	}
	return nil
}

// ReadFiles replaces each option KEY_file by an option KEY with that file's text.
// Errors put prefix before an option's name.
func (o Options) ReadFiles(prefix, dir string) error {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		name, inFile := strings.CutSuffix(key, fileSuffix)
		if !inFile {
			continue
		}
		if err := CheckPath(prefix+key, o[key]); err != nil {
			return err
		}
		value := o[name]
		if err := (secret{prefix + name, &value, o[key]}).read(dir); err != nil {
			return err
		}
		o[name] = value
		delete(o, key)
	}
	return nil
}

var sha256Digits = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

func (p *Plugin) complete(table, dir string) error {
	if len(p.Command) == 0 {
		return fmt.Errorf(`a plugin needs %s.command, such as ["/path/to/plugin", "argument"]`, table)
	}
	if err := CheckPath(table+".command", p.Command[0]); err != nil {
		return err
	}
	if p.SHA256 != "" && !sha256Digits.MatchString(p.SHA256) {
		return fmt.Errorf("%s.sha256 must be the 64 hex digits that sha256sum prints for the program", table)
	}
	// As in a shell, a bare name is left to PATH.
	if program := p.Command[0]; program != filepath.Base(program) {
		p.Command[0] = resolve(dir, program)
	}
	return p.Options.ReadFiles(table+".options.", dir)
}
