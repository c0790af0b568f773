package draft

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"termarium/runner/trial/internal/infer"
)

// A proposal is a paragraph under a heading with its checksum, by which one that the user has changed is known.
var heading = regexp.MustCompile(`(?m)^# Proposed for (\w+) \(([0-9a-f]{8})\).*\n`)

func checksum(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:4])
}

func paragraph(s infer.Section) string {
	return fmt.Sprintf("# Proposed for %s (%s). The next recording replaces this paragraph, unless you change it.\n%s", s.Key, checksum(s.Text), s.Text)
}

// Proposal returns the sections as the paragraphs of a profile.
func Proposal(sections []infer.Section) string {
	var paragraphs []string
	for _, s := range sections {
		paragraphs = append(paragraphs, paragraph(s))
	}
	return strings.Join(paragraphs, "\n")
}

// Merge adds each section whose key the profile lacks, and puts it in place of an earlier proposal that is unchanged. It
// returns the keys that it left as they were.
func Merge(profile string, sections []infer.Section) (merged string, kept []string) {
	if !strings.HasSuffix(profile, "\n") {
		profile += "\n"
	}
	for _, s := range sections {
		before, old, after := cutProposal(profile, s.Key)
		var rest, proposed map[string]any
		if yaml.Unmarshal([]byte(before+after), &rest) != nil || yaml.Unmarshal([]byte(old), &proposed) != nil {
			kept = append(kept, s.Key) // the user's lines rest on the paragraph
			continue
		}
		_, isOwn := rest[s.Key]
		switch {
		case isOwn || len(proposed) > 0 && !s.Found:
			kept = append(kept, s.Key)
		case old == "":
			profile += "\n" + paragraph(s)
		default:
			profile = before + paragraph(s) + after
		}
	}
	return profile, kept
}

// cutProposal splits a profile around the unchanged proposal for a key. If there is none, all of it comes before.
func cutProposal(profile, key string) (before, proposal, after string) {
	for _, at := range slices.Backward(heading.FindAllStringSubmatchIndex(profile, -1)) {
		body, _, _ := strings.Cut(profile[at[1]:], "\n\n")
		body = strings.TrimSuffix(body, "\n") + "\n"
		after := profile[min(at[1]+len(body), len(profile)):]
		if profile[at[2]:at[3]] == key && profile[at[4]:at[5]] == checksum(body) && !goesOn.MatchString(after) {
			return profile[:at[0]], body, after
		}
	}
	return profile, "", ""
}

// goesOn finds lines that the user has added to a paragraph's key, after a blank one.
var goesOn = regexp.MustCompile(`\A(\s*\n|#.*\n)*( +[^\s#]|- )`)
