// Package e2e runs the real server and real agents, as processes on loopback,
// through the scripts in testdata. It has only tests, and they need Linux.
//
// The scripts in testdata/disks fill, unplug and cut the power to filesystems of
// their own. They need root, mkfs.ext4 and xfs_io, and run only when asked:
//
//	go test ./conformance/e2e -disks
//
// Those in testdata/wine have a Windows agent, and run only when asked too:
//
//	tools/wine go test ./conformance/e2e -run TestWine -wine
package e2e
