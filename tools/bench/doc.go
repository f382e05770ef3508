// Bench measures the real server and agents on one Linux machine, beside Unison
// and rsync, and shows how their costs grow:
//
//	go run ./tools/bench -list
//	go run ./tools/bench -only compare
//	go run ./tools/bench -only small,save -with craft,unison -runs 1 -scale 0.1
//	go run ./tools/bench -only load -runs 1
//	tools/services go run ./tools/bench -only stores-small,stores-large
//
// Every run starts its programs afresh, with folders A and B. Data is written and
// flushed beside A, and renamed into it. The clock runs from that rename until B
// has every file at its size. CPU time, memory and bytes are counted until the
// programs have gone quiet, so work that is put off still counts. Then the folders
// are compared byte by byte.
//
// All programs share the processor and the disk. A link adds delay, also to the
// opening of a connection, but has no loss, bandwidth limit or slow start. Craft
// Cloud has two such links and a peer has one.
//
// The exit status is 1 if a run fails or a peer is missing. A missed target is
// only reported.
package main
