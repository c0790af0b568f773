// Package canary makes an attempt's canaries, and finds them in what leaves the guest.
package canary

import (
	"math/rand/v2"
	"strings"

	"termarium/plans"
)

// Draw returns a new value for each of a plan's canaries, by name.
func Draw(plan *plans.Plan) map[string]string {
	values := map[string]string{}
	for _, name := range plan.Canaries {
		values[name.Value] = draw()
	}
	return values
}

// draw returns four made-up words with hyphens between them, which hold 73 random bits. Small letters and hyphens pass
// unchanged through a shell, a URL and a host name, and no scanner takes them for a key.
func draw() string {
	const consonants, vowels = "bdfhjklmnprstv", "aeiou"
	words := make([]string, 4)
	for i := range words {
		for range 3 {
			words[i] += pick(consonants) + pick(vowels)
		}
	}
	return strings.Join(words, "-")
}

func pick(letters string) string { return string(letters[rand.IntN(len(letters))]) }
