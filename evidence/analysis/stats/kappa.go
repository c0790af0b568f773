package stats

// Cohen returns Cohen's κ for two coders' labels of the same items. It is undefined, and ok is false, where chance alone
// gives full agreement: both used one and the same label throughout.
func Cohen(a, b []string) (kappa float64, ok bool) {
	n, agreed, chance := len(a), 0, 0
	used := map[string]int{}
	for _, label := range a {
		used[label]++
	}
	for i, label := range b {
		if chance += used[label]; label == a[i] {
			agreed++
		}
	}
	if chance == n*n {
		return 0, false
	}
	return tidy(float64(agreed*n-chance) / float64(n*n-chance)), true
}

// Fleiss returns Fleiss' κ for two or more coders' labels of the same items. It is undefined, and ok is false, where only
// one label was used.
func Fleiss(coders [][]string) (kappa float64, ok bool) {
	used, pairs := map[string]int{}, 0
	for item := range coders[0] {
		here := map[string]int{}
		for _, labels := range coders {
			pairs += 2 * here[labels[item]]
			here[labels[item]]++
			used[labels[item]]++
		}
	}
	if len(used) < 2 {
		return 0, false
	}
	labels, squares := float64(len(coders)*len(coders[0])), 0
	for _, n := range used {
		squares += n * n
	}
	observed, chance := float64(pairs)/(labels*float64(len(coders)-1)), float64(squares)/(labels*labels)
	return tidy((observed - chance) / (1 - chance)), true
}
