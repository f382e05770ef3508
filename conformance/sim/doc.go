// Package sim tests the whole system on simulated time: agents with their real
// loop, engine, state database and HTTP client, against the real server handlers
// and stores, on in-memory disks.
//
// Every call to a disk, a store or the network stops at a gate, and one scheduler
// lets them through one at a time in an order drawn from a seed. Between any two,
// a user can act and anything can crash, and the same seed does it all again.
//
// The scripts in testdata pin what happens in named situations. TestSeeds runs
// random work under random faults, and TestLiveSeeds does so in a live space:
//
//	go test ./conformance/sim -run TestSeeds -first 0 -seeds 20000 -timeout 0
//	go test ./conformance/sim -run TestSeeds -first 1234 -seeds 1 -calls
package sim
