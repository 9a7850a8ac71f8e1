package verify

import (
	"fmt"
	"slices"
	"testing"
)

func sampleOf(t *testing.T, users []string, size int, seed uint64) []string {
	t.Helper()
	chosen, err := sample(func(yield func(string, error) bool) {
		for _, user := range users {
			yield(user, nil)
		}
	}, size, seed)
	if err != nil {
		t.Fatal(err)
	}
	return chosen
}

func TestASampleDependsOnTheSeedAndNotOnOrderOrRepeats(t *testing.T) {
	var users []string
	for i := range 500 {
		users = append(users, fmt.Sprint(i))
	}
	want := sampleOf(t, users, 20, 1)
	slices.Reverse(users)
	if got := sampleOf(t, slices.Concat(users, users), 20, 1); len(got) != 20 || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := sampleOf(t, users, 1000, 1); len(got) != len(users) {
		t.Errorf("a sample larger than the list has %d users", len(got))
	}

	picks := map[string]int{}
	for seed := range uint64(500) {
		for _, user := range sampleOf(t, users, 100, seed) {
			picks[user]++
		}
	}
	for _, user := range users {
		// The mean is 100 and the standard deviation 9.
		if picks[user] < 55 || picks[user] > 145 {
			t.Errorf("user %s was picked %d times", user, picks[user])
		}
	}
}
