// Command licences checks the licence of all the code that is linked into Craft
// Cloud's programs, and writes the notices that must go with them.
//
//	go run -C tools/licences .            # check
//	go run -C tools/licences . -notices   # check, then print the notices
//
// It is a module of its own, so that the product does not depend on its classifier.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
)

// repository is where the product's module is, from this one.
const repository = "../.."

func main() {
	notices := flag.Bool("notices", false, "print the third-party notices of a release")
	flag.Parse()
	if err := run(os.Stdout, repository, *notices); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(out io.Writer, root string, notices bool) error {
	// A release has no tags, but the manual tells admins to build with these.
	all, err := linked(root, "", "gcs,azure")
	if err != nil {
		return err
	}
	if err := check(all); err != nil {
		return err
	}
	if !notices {
		_, err := fmt.Fprintf(out, "The licences of all %d linked modules are allowed.\n", len(all))
		return err
	}
	released, err := linked(root, "")
	if err != nil {
		return err
	}
	standard, err := goItself(root)
	if err != nil {
		return err
	}
	return writeNotices(out, append([]module{standard}, released...))
}
