//go:build !linux

package main

import "syscall"

// dieWithParent asks for nothing: only Linux ties a child to its parent this way.
func dieWithParent() *syscall.SysProcAttr { return nil }
