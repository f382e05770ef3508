package conformance_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	repository = os.DirFS("..")

	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	namedPage   = regexp.MustCompile(`\bdocs/[\w.-]+\.(?:md|yaml)\b`)
)

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func prose(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(read(t, page), "")
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) (names []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func manual(t *testing.T) []string {
	t.Helper()
	pages, err := fs.Glob(repository, "docs/*.md")
	if len(pages) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	return pages
}

func TestDocsLinkToWhatExists(t *testing.T) {
	for _, page := range append(manual(t), "README.md", "CHANGELOG.md") {
		for _, link := range localLink.FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to #%s, and %s has no such heading", page, anchor, target)
			}
		}
	}
}

func TestDocsAreAllInTheReadme(t *testing.T) {
	readme := read(t, "README.md")
	for _, page := range manual(t) {
		if !strings.Contains(readme, "]("+page+") |") {
			t.Errorf("the README's tables lack %s", page)
		}
	}
}

func TestDocsThatTheCodeNamesExist(t *testing.T) {
	err := fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "dist", "testdata"}, entry.Name()):
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		text := read(t, file)
		if !strings.Contains(text, "docs/") || strings.ContainsRune(text, 0) { // A built program may lie here.
			return nil
		}
		for _, page := range namedPage.FindAllString(text, -1) {
			if _, err := fs.Stat(repository, page); err != nil {
				t.Errorf("%s names %s, which does not exist", file, page)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
