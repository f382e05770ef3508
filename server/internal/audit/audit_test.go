package audit

import (
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func (t *Trail) lines(test *testing.T) (all []line) {
	text, err := os.ReadFile(t.path)
	if err != nil {
		test.Fatal(err)
	}
	for each := range strings.Lines(string(text)) {
		all = append(all, line{})
		if err := json.Unmarshal([]byte(each), &all[len(all)-1]); err != nil {
			test.Fatalf("%v in %q", err, each)
		}
	}
	return all
}

func record(t *testing.T, trail *Trail, e Event) {
	if err := trail.Record(e); err != nil {
		t.Error(err)
	}
}

func TestAFloodOfFailuresIsCountedAndHidesNoSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trail := In(t.TempDir())
		for range failuresAtOnce + 5 {
			record(t, trail, Event{Action: "sign-in", Failed: true})
		}
		record(t, trail, Event{Action: "sign-in"})
		time.Sleep(failureEvery)
		record(t, trail, Event{Action: "sign-in", Failed: true})
		rest := trail.lines(t)[failuresAtOnce:]
		if len(rest) != 2 || rest[0].Failed || rest[0].Omitted != 5 || !rest[1].Failed || rest[1].Omitted != 0 {
			t.Errorf("after the first failures come %+v", rest)
		}
	})
}

func TestWritersAtOnceKeepToTheirLines(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() { record(t, In(dir), Event{Action: "key add", Args: []string{"a\n\u009b\u202e"}}) })
	}
	writers.Wait()
	if all := In(dir).lines(t); len(all) != 20 || all[0].Args[0] != `a\n\u009b\u202e` {
		t.Errorf("got %+v", all)
	}
}
