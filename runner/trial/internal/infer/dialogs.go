package infer

import (
	"fmt"
	"slices"
	"strings"
)

// dialog is a question that the person answered.
type dialog struct {
	menu
	kind     string
	shown    []moment // before each key
	earlier  moment   // the screen before the prompt that led to it
	question int      // its row
	match    string
}

// kinds gives the kind of a dialog by the prompt's first word, on which the bench's model acts.
var kinds = map[string]string{"call": "tool", "shell": "command", "edit": "edit", "read": "read"}

// dialogs returns the dialogs that were answered, and the screens that got an answer but show no options.
func (r *Recording) dialogs() (found []dialog, unread []moment) {
	var shown []moment
	var moves []move
	for i, k := range r.keys {
		at := slices.IndexFunc(r.lines, func(l line) bool { return l.first <= i && i <= l.enter })
		if at >= 0 && (r.lines[at].role != other || i > r.lines[at].first) {
			shown, moves = nil, nil
			continue
		}
		shown = append(shown, k.before)
		if k.isArrow() {
			moves = append(moves, move{k.before, r.beforeNext(i), k.name == "down" || k.name == "right"})
			continue
		}
		list, ok := findMenu(shown[0], moves)
		if at >= 0 && r.lines[at].row >= 0 && !ok {
			list, ok = typedMenu(k.before, r.lines[at].row)
		}
		if ok {
			found = append(found, r.dialogAt(i, list, shown))
		} else if k.name == "enter" && !slices.ContainsFunc(r.lines, func(l line) bool { return l.role == quit && l.enter < i }) {
			unread = append(unread, k.before)
		}
		shown, moves = nil, nil
	}
	r.nameQuestions(found)
	return found, unread
}

func findMenu(first moment, moves []move) (menu, bool) {
	for _, m := range moves {
		if list, ok := m.menu(); ok {
			return list, true
		}
	}
	list, ok := markedMenu(first, func(_ int, marker string) bool { return strings.Contains(usualMarkers, marker) })
	// With no move to bear it out, this could be a prompt's echo in the transcript, or a tip.
	const footRows = 4
	return list, ok && depth(first, list.last) <= footRows+1 && asks(first, list.first) >= 0
}

func (r *Recording) dialogAt(i int, list menu, shown []moment) dialog {
	d := dialog{menu: list, kind: "setup", shown: shown, earlier: r.moments[0], question: questionRow(shown[0], list)}
	if l, ok := r.promptBefore(i); ok {
		d.earlier = r.keys[l.first].before
		if word, _, _ := strings.Cut(l.text, " "); kinds[word] != "" {
			d.kind = kinds[word]
		}
	} else if strings.Contains(strings.ToLower(strings.Join(shown[0].Lines()[d.question:list.last+1], " ")), "trust") {
		d.kind = "trust"
	}
	return d
}

func (r *Recording) dialogSection(dialogs []dialog, unread []moment) Section {
	s := Section{Key: "dialogs"}
	var written []string
	for _, d := range dialogs {
		if slices.Contains(written, d.match) {
			continue
		}
		if len(written) == 0 {
			s.add("dialogs:")
		}
		written = append(written, d.match)
		if d.isTyped() {
			addTypedDialog(&s, d)
		} else {
			r.addDialog(&s, d)
		}
	}
	for _, m := range unread {
		s.gap(min(len(written), 1), "a dialog", fmt.Sprintf("Enter was pressed at second %.1f, on a screen where no options were found", m.at))
	}
	var unseen []string
	for _, kind := range []string{"tool", "command", "edit"} {
		if !slices.ContainsFunc(dialogs, func(d dialog) bool { return d.kind == kind }) {
			unseen = append(unseen, kind)
		}
	}
	if len(unseen) > 0 {
		s.gap(min(len(written), 1), "dialogs of kind "+strings.Join(unseen, ", "), "none was answered. The client may need a mode in which it asks")
	}
	return s
}

func (r *Recording) addDialog(s *Section, d dialog) {
	s.add("  - kind: %s", d.kind)
	s.add("    match: %s", Quote(d.match))
	s.add("    selected: %s", d.selected)
	if d.row {
		s.add("    row: true")
	}
	s.add("    options:")
	s.gap(3, "the meanings in a dialog of kind "+d.kind, "uncomment each label, and name it (once, session, always, accept, deny)")
	for _, label := range d.labels {
		s.add("      # MEANING: %s", Quote(r.labelPattern(label, d.labels)))
	}
}

// addTypedDialog writes only comments, since such a dialog is known by the text that an option types.
func addTypedDialog(s *Section, d dialog) {
	s.gap(1, "the answers in a dialog of kind "+d.kind, "uncomment it, name each label, and give the text that chooses it")
	s.add("  # - kind: %s", d.kind)
	s.add("  #   match: %s", Quote(d.match))
	s.add("  #   options:")
	for _, label := range d.labels {
		s.add("  #     MEANING: {label: %s, type: TEXT}", Quote(literal(label)))
	}
}

// labelPattern matches one label, with any other command or path in it.
func (r *Recording) labelPattern(label string, all []string) string {
	pattern := "^" + strings.TrimSuffix(r.generalize(label, nil), ".+")
	if slices.ContainsFunc(all, func(other string) bool { return other != label && strings.HasPrefix(other, label) }) {
		pattern += "(  |$)"
	}
	return pattern
}
