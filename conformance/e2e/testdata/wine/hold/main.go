// Command hold keeps a file open, as most Windows programs would, until it is killed.
package main

import (
	"log"
	"os"
	"time"
)

func main() {
	file, err := os.Open(os.Args[1]) // others may read and write it, but not move or delete it
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	log.Print("holding")
	time.Sleep(time.Hour)
}
