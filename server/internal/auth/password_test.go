package auth

import (
	"errors"
	"strings"
	"testing"
)

func TestPasswordHash(t *testing.T) {
	cost := Cost{MemoryKiB: 16, Passes: 3}
	stored := hashPassword("caf\u00e9 au lait", cost).String()
	if !strings.HasPrefix(stored, "$argon2id$v=19$m=16,t=3,p=1$") || stored == hashPassword("caf\u00e9 au lait", cost).String() {
		t.Errorf("%s is not a salted hash in PHC form", stored)
	}
	hash, err := parseHash(stored)
	if err != nil {
		t.Fatal(err)
	}
	for password, want := range map[string]bool{"caf\u00e9 au lait": true, "cafe\u0301 au lait": true, "cafe au lait": false, "": false} {
		if hash.matches(password) != want || unmatchable(cost).matches(password) {
			t.Errorf("%+q should match: %t", password, want)
		}
	}
}

func TestDamagedHashIsRefused(t *testing.T) {
	good := hashPassword("password", Cost{MemoryKiB: 8, Passes: 1}).String()
	for _, stored := range []string{
		"",
		good + "$",
		good + "!",
		strings.Replace(good, "argon2id", "argon3", 1),
		strings.Replace(good, "t=1", "t=0", 1),
		strings.Replace(good, "m=8", "m=4000000000", 1),
		strings.Replace(good, "p=1", "p=4", 1),
	} {
		if _, err := parseHash(stored); !errors.Is(err, errUnreadableHash) {
			t.Errorf("%q: %v", stored, err)
		}
	}
}

func TestUsername(t *testing.T) {
	for typed, want := range map[string]string{
		"Ana": "ana", "bo.k_2@studio-x": "bo.k_2@studio-x",
		"": "", "a b": "", "-a": "", "ana\n": "", "\u212aim": "", strings.Repeat("a", 65): "",
	} {
		if got, err := Username(typed); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestCheckPassword(t *testing.T) {
	for password, ok := range map[string]bool{
		"1234567": false, "12345678": true, strings.Repeat("a", 1024): true, strings.Repeat("a", 1025): false, "caf\xe9 au lait": false,
	} {
		if err := CheckPassword(password); (err == nil) != ok {
			t.Errorf("%.20q: %v", password, err)
		}
	}
}
