package names_test

import (
	"strings"
	"testing"

	"github.com/craft-cloud/craft-cloud/core/names"
)

func TestCheckAllows(t *testing.T) {
	for _, name := range []string{
		"a", "poster.psd", ".gitignore", "...and more", " leading space", "a..b", "café", "写真.png", "👩‍🎨", "\ufffd",
		"CONSOLE", "icon", "a.con", "COM", "COM0", "COM10", "LPT⁴", "CONIN", "NUL x.txt", "éé",
		".craft-cloud2", "craft-cloud",
		strings.Repeat("a", 255), strings.Repeat("写", 85),
	} {
		if err := names.Check(name); err != nil {
			t.Errorf("%q %v", name, err)
		}
	}
}

func TestCheckRefusesWithTheReason(t *testing.T) {
	for reason, refused := range map[string][]string{
		"is empty":                   {""},
		"256 bytes long":             {strings.Repeat("a", 256), strings.Repeat("é", 128)},
		"not valid UTF-8":            {"caf\xe9", "\xed\xa0\x80", "\xc0\xaf"},
		"another folder":             {".", ".."},
		"separates folders":          {"a/b", "/"},
		"':', which Windows forbids": {"a:b", "C:"},
		"which Windows forbids":      {`a\b`, "a<", ">a", `"a"`, "a|b", "a?", "*"},
		"control character U+00":     {"a\x00", "a\tb", "a\n", "Icon\r", "\x1f", "\x7f", "\u0085", "\u009f"},
		"ends with a dot":            {"a.", "..."},
		"ends with a space":          {"a ", " "},
		"reserved for Craft Cloud":   {names.Private, ".Craft-CLOUD"},
		"(NFC)":                      {"cafe\u0301", "\u212b", "\u1112\u1161\u11ab", "q\u0307\u0323"},
	} {
		for _, name := range refused {
			if err := names.Check(name); err == nil || !strings.Contains(err.Error(), reason) {
				t.Errorf("Check(%q) = %v, want %q", name, err, reason)
			}
		}
	}
}

func TestCheckRefusesEveryFormOfAWindowsDevice(t *testing.T) {
	devices := []string{"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"}
	for _, digit := range "123456789¹²³" {
		devices = append(devices, "COM"+string(digit), "LPT"+string(digit))
	}
	for _, device := range devices {
		for _, stem := range []string{device, strings.ToLower(device), device[:1] + strings.ToLower(device[1:])} {
			for _, ext := range []string{"", ".txt", ".tar.gz", "  .txt"} {
				if err := names.Check(stem + ext); err == nil || !strings.Contains(err.Error(), "device") {
					t.Errorf("Check(%q) = %v", stem+ext, err)
				}
			}
		}
	}
}

// A scan checks and folds every name that it meets.
func TestPlainNamesCostNoAllocation(t *testing.T) {
	var err error
	var key string
	allocations := testing.AllocsPerRun(10, func() {
		err, key = names.Check("Shot 010.exr"), names.Fold("shot 010.exr")
	})
	if allocations != 0 || err != nil || key != "shot 010.exr" {
		t.Errorf("got %v and %q with %v allocations", err, key, allocations)
	}
}

func BenchmarkNames(b *testing.B) {
	for kind, name := range map[string]string{
		"lower":   "shot_010_comp_v003.exr",
		"mixed":   "Shot_010_Comp_v003.exr",
		"unicode": "Scène_010_Décor_v003.exr",
	} {
		b.Run("Check/"+kind, func(b *testing.B) {
			for b.Loop() {
				_ = names.Check(name)
			}
		})
		b.Run("Fold/"+kind, func(b *testing.B) {
			for b.Loop() {
				names.Fold(name)
			}
		})
	}
}
