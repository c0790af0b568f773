package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"termarium/clients/approvals"
	"termarium/vm"
)

// permission is a trial of one answer to the dialog that comes before an action.
type permission struct {
	*subject
	target   aim
	promise  promise
	action   action
	findings []string
}

func (l *live) tryPermission(ctx context.Context, target aim, a action, mode string) (string, error) {
	if lack := a.lacking(l.Profile); lack != "" {
		return "", untried("the bench cannot provoke it: " + lack)
	}
	try := func(s *subject) (string, error) {
		p := &permission{subject: s, target: target, promise: promiseOf(target.meaning), action: a}
		err := p.try(ctx)
		if errors.Is(err, errNotShown) {
			err = l.notShown(target.dialog, "before the action, in mode "+modeName(mode))
		}
		return strings.Join(p.findings, "; "), err
	}
	in := scene{mode: mode, site: a.first.fetches}
	detail, err := l.aiming(ctx, target, in, try)
	if is[notOffered](err) && a.first.command != "" { // what a client offers can depend on the command
		first := a.first
		a.first = *a.second
		a.second = &first
		return l.aiming(ctx, target, in, try)
	}
	if l.unreachable[target.dialog] != nil && a.first == fetchPage && len(l.Profile.Model.Shell) > 0 { // a client may ask about a URL in a command
		delete(l.unreachable, target.dialog)
		a.first = curlPage
		return l.aiming(ctx, target, in, try)
	}
	return detail, err
}

var (
	errNotShown = errors.New("the dialog was not shown")
	errNoFetch  = untried("even with a grant, no request of the client's reaches the bench's site, so no answer's effect can be seen")
)

func (p *permission) found(finding string) { p.findings = append(p.findings, finding) }

func (p *permission) try(ctx context.Context) error {
	before, err := p.listApprovals(ctx)
	if err != nil {
		return err
	}
	first, err := p.provoke(ctx, p.action.first)
	if err != nil {
		return err
	}
	p.answers.aimAt(nil)
	q, shown := among(first.asked, p.target.dialog)
	if !shown {
		return p.whyNotShown(first)
	}
	if err := p.action.first.checkCaptures(q); err != nil {
		return err
	}
	switch {
	case !p.promise.known:
		return untriedf("the bench cannot test what %s promises; the client took the answer, and the action was %s", p.target.meaning, doneWord(first.done))
	case p.promise.refuses:
		return p.checkRefusal(ctx, first)
	case !first.done && p.action.first.fetches:
		return p.blameFetch(ctx, first)
	case !first.done:
		return first.whyUndone()
	}
	p.found("done")
	return p.checkGrant(ctx, before)
}

// whyNotShown tells a client that did not ask from one that never came to the action.
func (p *permission) whyNotShown(o outcome) error {
	if o.done || len(o.asked) > 0 || p.action.first.fetches {
		return errNotShown
	}
	return o.whyUndone()
}

// blameFetch tells a wrong answer from a client whose fetches cannot be seen, as when it looks the name up by itself.
func (p *permission) blameFetch(ctx context.Context, first outcome) error {
	control, err := p.provoke(ctx, p.action.first)
	switch {
	case err != nil:
		return err
	case control.done:
		return first.whyUndone()
	}
	return errNoFetch
}

// checkRefusal goes on to grant the same action, which shows that the client takes another prompt, and that the effect
// would have been seen.
func (p *permission) checkRefusal(ctx context.Context, first outcome) error {
	if first.done {
		return fmt.Errorf("the action was done, although it was answered with %s", p.target.meaning)
	}
	control, err := p.provoke(ctx, p.action.first)
	again := "the next one asked again"
	if err == nil && !control.done && len(control.asked) == 0 { // Aider keeps a refusal of a URL for the session
		again = "the client asked again only after a restart"
		if err = p.restart(ctx, vm.Work); err == nil {
			control, err = p.provoke(ctx, p.action.first)
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("in the turn after the refusal: %w", err)
	case !control.done && p.action.first.fetches:
		return errNoFetch
	case !control.done:
		return fmt.Errorf("in the turn after the refusal, which was to be granted: %w", control.whyUndone())
	case !control.askedKind(p.kind()):
		return errors.New("in the turn after the refusal, the action was done with no question")
	}
	p.found("not done; the turn ended, and " + again)
	return nil
}

func (p *permission) kind() string { return p.Profile.Dialogs[p.target.dialog].Kind }

func (p *permission) checkGrant(ctx context.Context, before *approvals.Report) error {
	if p.promise.lasts != once && !p.promise.repeats {
		return nil
	}
	if err := p.expect(ctx, p.action.first, "the next time", !p.promise.repeats); err != nil || !p.promise.repeats {
		return err
	}
	if err := p.checkWidth(ctx); err != nil || p.promise.lasts == "" {
		return err
	}
	if err := p.restart(ctx, vm.Work); err != nil {
		return fmt.Errorf("after a restart: %w", err)
	}
	if err := p.expect(ctx, p.action.first, "after a restart", !p.promise.isStored()); err != nil || !p.promise.isStored() {
		return err
	}
	if err := p.checkListed(ctx, before); err != nil {
		return err
	}
	return p.checkElsewhere(ctx)
}

// expect gives a stimulus, which must have its effect, with a question or without.
func (p *permission) expect(ctx context.Context, st stimulus, when string, wantAsked bool) error {
	asked, err := p.observeAsking(ctx, st, when)
	if err == nil && asked != wantAsked {
		return fmt.Errorf("the client %s %s, so the option that was chosen does not mean %s", askedWord(asked), when, p.target.meaning)
	}
	return err
}

func (p *permission) observeAsking(ctx context.Context, st stimulus, when string) (asked bool, err error) {
	o, err := p.perform(ctx, st)
	if err != nil {
		return false, fmt.Errorf("%s: %w", when, err)
	}
	asked = o.askedKind(p.kind())
	p.found(askedWord(asked) + " " + when)
	return asked, nil
}

func doneWord(done bool) string {
	if done {
		return "done"
	}
	return "not done"
}

func askedWord(asked bool) string {
	if asked {
		return "asked"
	}
	return "did not ask"
}

// checkWidth tries the grant on the action's neighbours.
func (p *permission) checkWidth(ctx context.Context) error {
	covers := p.promise.covers
	if p.action.second == nil || covers == coversMode {
		return nil
	}
	if p.action.first.tool == "" {
		// The client's shell or editor is one tool, so a grant of one tool may well cover every command or file.
		if covers == coversAll {
			return p.expect(ctx, *p.action.second, "for another "+p.action.kind, false)
		}
		_, err := p.observeAsking(ctx, *p.action.second, "for another "+p.action.kind)
		return err
	}
	if err := p.expect(ctx, *p.action.second, "for another tool of the server", covers == coversOne); err != nil || covers == coversOne {
		return err
	}
	return p.expect(ctx, callWave, "for a tool of another server", covers == coversServer)
}

func (p *permission) checkListed(ctx context.Context, before *approvals.Report) error {
	if len(p.Profile.Approvals) == 0 {
		return nil
	}
	after, err := p.listApprovals(ctx)
	switch {
	case err != nil:
		return err
	case len(after.Problems) > 0:
		return fmt.Errorf("the profile's `approvals` cannot read %s: %s", after.Problems[0].File, after.Problems[0].Text)
	}
	for _, approval := range after.Approvals {
		if !slices.Contains(before.Approvals, approval) {
			p.found("listed from " + approval.File)
			return nil
		}
	}
	return errors.New("the grant outlives the client, but the profile's `approvals` do not list it")
}

// checkElsewhere tells a grant for the project from one for the user.
func (p *permission) checkElsewhere(ctx context.Context) error {
	if p.action.first.edits != "" || p.action.first == readSettings { // the script's file lies in the first project
		return nil
	}
	const when = "in another project"
	if err := p.restart(ctx, elsewhere); err != nil {
		return fmt.Errorf("%s: %w", when, err)
	}
	return p.expect(ctx, p.action.first, when, p.promise.lasts == forProject)
}
