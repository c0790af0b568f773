package main

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/event"
)

// casesCampaign has three factors. With the hint, the first half of the cases turn from silent to asked for the client one.
func casesCampaign(tb testing.TB, cases int) *analysistest.Campaign {
	const plan = `version: 1
name: cases
seed: 1
repetitions: 1
factors: {client: [one, two], case: {from: cases.csv}, hint: [without, with]}
unit: case
machine: sandbox
steps: [open, close]
measures:
  asked: {outcomes: [{asked: 'any(events, .type == "dialog")'}, {silent: true}]}
  events: {number: len(events)}
hypotheses:
  helps: {measure: asked, outcome: asked, contrast: hint, each: client, holds: difference >= 0}
`
	var ids strings.Builder
	for i := cases; i > 0; i-- {
		fmt.Fprintf(&ids, "c%03d\n", i)
	}
	c := analysistest.New(tb, plan, map[string]string{"cases.csv": "id\n" + ids.String()})
	for _, run := range c.Plan.Runs() {
		levels := run.Cell.Levels()
		events := []any{event.Prompt{Text: "hello"}}
		if levels["client"] == "one" && levels["hint"] == "with" && levels["case"] <= fmt.Sprintf("c%03d", cases/2) {
			events = append(events, event.Dialog{Kind: "tool"})
		}
		c.Seal(run.ID, analysistest.Attempt{Events: events})
	}
	return c
}

// texts returns the text of each element that matches, with its blanks joined.
func (b *browser) texts(selector string) (texts []string) {
	b.tb.Helper()
	b.text(selector)
	b.do(chromedp.Evaluate(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText.replace(/\s+/g, ' ').trim())`, selector), &texts))
	return texts
}

// saved presses one of the buttons that save a table or a plot, and returns what it hands to the browser.
func (b *browser) saved(within, format string) (text string) {
	b.tb.Helper()
	b.do(cdpbrowser.SetDownloadBehavior(cdpbrowser.SetDownloadBehaviorBehaviorDeny), chromedp.Evaluate(fmt.Sprintf(`new Promise(done => {
		const create = URL.createObjectURL;
		URL.createObjectURL = blob => (done(blob.text()), create(blob));
		[...document.querySelectorAll(%q + ' .take button')].find(button => button.textContent === %q).click();
	})`, within, format), &text, awaited))
	return text
}

// sized gives the window a size for the rest of a test.
func (b *browser) sized(width, height int64) {
	b.do(chromedp.EmulateViewport(width, height))
	b.tb.Cleanup(func() { b.do(emulation.ClearDeviceMetricsOverride()) })
}

func testFirstScreen(t *testing.T, b *browser, _ string) {
	b.sized(1366, 657)
	b.open(mustReport(t, answerCampaign(t, "hello").Dir), "")
	assert.Equal(t, "Does it ask?", b.text(".lead"))
	assert.Equal(t, []string{
		"one asked 1 of 3 †1 6–80% mean 1.7 s 3 of 3 †1 -1.94 to 5.35 3 valid", "one silent 2 of 3 20–94% median 2 s", "one range 0.111 to 3 s",
		"two no valid run no valid run 0 valid, 1 invalid, 2 pending",
	}, b.texts("#outcomes > figure tbody tr"))
	assert.Equal(t, []string{"asked: It showed a dialog.", "silent: It showed none."}, b.texts("#outcomes > figure .meanings li")[:2])
	assert.Less(t, b.eval(`document.querySelector('.meanings').getBoundingClientRect().bottom`), 657.0)
	assert.Equal(t, false, b.eval(`others.open`))
	assert.Contains(t, b.text("#others"), "hello")
	b.click(`#outcomes a[href="#cell=one&measure=took"]`)
	assert.Contains(t, b.texts(".runs tr"), "one__r1 valid † killed 0.111 s asked hello 1")
}

func testCopying(t *testing.T, b *browser, _ string) {
	b.open(mustReport(t, answerCampaign(t, `=1+1;@a|b_c & 5%`).Dir), "")
	b.eval(`getSelection().selectAllChildren(document.querySelector('.matrix table'));
		addEventListener('paste', e => window.pasted = ['text/plain', 'text/html'].map(type => e.clipboardData.getData(type))); 0`)
	command := func(name string) chromedp.Action {
		return chromedp.ActionFunc(func(ctx context.Context) error {
			return input.DispatchKeyEvent(input.KeyDown).WithCommands([]string{name}).Do(ctx)
		})
	}
	b.do(command("copy"))
	b.eval(`document.body.appendChild(document.createElement('textarea')).focus(); 0`)
	var pasted []string
	b.do(command("paste"), chromedp.Poll("window.pasted", &pasted, chromedp.WithPollingInterval(10*time.Millisecond)))
	assert.Contains(t, pasted[0], "client\tasked\truns\t95% interval\ttook\truns\t95% interval\tstatus\none\tasked\t1 of 3 †1\t6–80%\tmean 1.7 s\t")
	assert.Contains(t, pasted[0], "\none\tsilent\t2 of 3\t20–94%\tmedian 2 s\t")
	assert.Contains(t, pasted[1], "<table")

	assert.Contains(t, b.saved("#others", "CSV"), `"one","'=1+1;'@a|b_c & 5%","3 of 3 (killed 1)","43–100%"`)
	assert.Contains(t, b.saved("#others", "Markdown"), "|---|---|---|---|---|\n"+`| one | =1+1;\@a\|b\_c \& 5% | 3 of 3 (killed 1) |`)
	assert.Contains(t, b.saved("#others", "LaTeX"), "\\hline\n"+`one & =1+1;@a\textbar{}b\_c \& 5\% & 3 of 3 (killed 1) & 43--100\%`)
	assert.Regexp(t, `^<svg xmlns="http://www.w3.org/2000/svg"`, b.saved("#order", "SVG"))
}

func testPrinting(t *testing.T, b *browser, _ string) {
	plan := fmt.Sprintf(reportPlan, "study")
	for i := range 7 {
		plan = strings.Replace(plan, "hypotheses:", fmt.Sprintf("  a-long-name-%d: {value: '\"one-of-many-long-outcomes\"'}\nhypotheses:", i), 1)
	}
	c := analysistest.New(t, plan, nil)
	c.Seal("one__plain__r1", reportAttempt("hello", true))
	page := mustReport(t, c.Dir)
	b.sized(673, 1000) // A4, less the margins
	b.do(emulation.SetEmulatedMedia().WithMedia("print"))
	defer b.do(emulation.SetEmulatedMedia())
	for fragment, awaitedPart := range map[string]string{"": "#others", "#runs": ".runs", "#run=one__plain__r1": ".screen"} {
		b.open(page, fragment)
		b.text(awaitedPart)
		assert.LessOrEqual(t, b.eval(`dispatchEvent(new Event('beforeprint'));
			Math.max(...[...document.querySelectorAll('td, .screen')].map(e => e.getBoundingClientRect().right))`), 673.5, fragment)
	}
	b.open(page, "#run=one__plain__r1")
	b.text(".screen")
	assert.Less(t, b.eval(`document.querySelector('.screen').getBoundingClientRect().top`), 120.0)
}

func testLinks(t *testing.T, b *browser, page string) {
	b.open(page, "#run=one__plain__r2")
	b.do(chromedp.Focus(".controls input", chromedp.ByQuery), chromedp.KeyEvent(kb.End+kb.PageDown+kb.PageDown+kb.PageDown))
	scrubbed := b.text(".controls output")
	b.do(chromedp.Reload())
	assert.Equal(t, scrubbed, b.text(".controls output"))
	b.click(".controls button")
	b.do(chromedp.Poll(fmt.Sprintf(`document.querySelector('.controls output').value != %q`, scrubbed), nil))
	b.eval(`{ const button = document.querySelector('.controls button'); if (button.textContent == 'Pause') button.click() }; 0`)
	paused := b.text(".controls output")
	b.do(chromedp.Reload())
	assert.Equal(t, paused, b.text(".controls output"))

	for fragment, want := range map[string]string{
		"#run=one__plain__r1&attempt=9":  "This run has no attempt 9. This is attempt 2.",
		"#run=one__plain__r1&event=99":   "no event 99",
		"#run=one__plain__r1&beside=odd": "no run odd",
		"#run=odd":                       "This report has no run odd",
		"#hypothesis=constructor":        "This report has no hypothesis constructor",
	} {
		b.open(page, fragment)
		assert.Contains(t, b.text("#view:has(h1)"), want)
	}

	b.open(page, "")
	assert.Contains(t, b.text(".hypotheses .scope"), "Measure asked; where client is one and tone is plain.")
	b.click(".hypotheses .scope a")
	assert.ElementsMatch(t, []string{"one__plain__r1", "one__plain__r2"}, b.texts(".runs tbody th"))
}

func testRerunLink(t *testing.T, b *browser, _ string) {
	c := analysistest.New(t, fmt.Sprintf(reportPlan, "study"), nil)
	c.Seal("one__plain__r1", reportAttempt("hello", true))
	require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntryRerun, Runs: []string{"one__plain__r1"}, Reason: "a second look"}))
	c.Seal("one__plain__r1", reportAttempt("hello", false))
	b.open(mustReport(t, c.Dir), "")
	assert.Equal(t, []string{"attempt 1 counts: asked asked, said hello", "attempt 2 does not count: asked silent, said hello"}, b.texts(".reruns td"))
	b.click(".reruns a")
	assert.Equal(t, []string{"asked: asked", "asked: silent"}, b.texts(".answer"))
}

func testCases(t *testing.T, b *browser, _ string) {
	b.sized(1000, 400)
	b.open(mustReport(t, casesCampaign(t, 16).Dir), "")
	assert.Contains(t, b.texts("#outcomes tbody tr")[1], "one with asked 8 of 16")
	plot := b.saved("#differences", "SVG")
	assert.Regexp(t, `(?s)asked, with vs without.*>one</text>.*>\+50 \(\+\d.* to \+\d.*>two</text>.*>0 \(-`, plot)
	assert.InDelta(t, 0.75, b.eval(`{
		const [dot, axis] = ['circle', 'path + path'].map(part => document.querySelector('#differences ' + part).getBBox());
		(dot.x + dot.width / 2 - axis.x) / axis.width }`), 0.01, "+50 on an axis from -100 to +100")

	b.click(`a[href="#cases"]`)
	assert.Equal(t, "c016 0% silent silent silent silent", b.texts(".cases tbody tr")[0])
	b.do(chromedp.SendKeys(`select[name=sort]`, kb.End, chromedp.ByQuery))
	assert.Equal(t, "c008 25% silent asked silent silent", b.texts(".cases tbody tr")[0])

	b.eval(`document.querySelector('.cases tbody tr:last-child').scrollIntoView()`)
	place := b.eval("scrollY")
	require.Positive(t, place)
	b.click(".cases tbody tr:last-child a")
	b.text(".pane")
	b.eval("history.back()")
	b.text(".cases")
	assert.Equal(t, place, b.eval("scrollY"))

	b.do(chromedp.SendKeys(`select[name=with]`, kb.ArrowDown, chromedp.ByQuery), chromedp.SendKeys(`.choices input`, "C00", chromedp.ByQuery), chromedp.Reload())
	assert.Equal(t, "8 of 16", b.text(".choices output"))
	b.do(chromedp.SendKeys(`select[name=measure]`, kb.End, chromedp.ByQuery), chromedp.WaitReady(`//output[.="9 of 16"]`))
	assert.Contains(t, b.saved("#view", "CSV"), `"c008","1","1","2","1","1"`)
}

func testConversation(t *testing.T, b *browser, _ string) {
	c := analysistest.New(t, fmt.Sprintf(reportPlan, "study"), nil)
	c.Seal("one__plain__r1", analysistest.Attempt{
		Attempt: evidence.Attempt{Usage: &evidence.Usage{}},
		Events: append(talkEvents("Is it alive?"), "finally",
			event.FileChange{Path: "~/work/a", Change: "changed", Added: 1}, event.Run{Name: "tests", Command: "sh check", Status: 1, Output: "1 failed"}),
		Files: map[string]string{"terminal-1.cast": analysistest.Cast("drawn"), evidence.PatchFile: "@@ -0,0 +1 @@\n+new line\n"},
	})
	c.Seal("one__plain__r2", analysistest.Attempt{
		Events: []any{event.ClientOpen{Recording: "headless-1.log", Headless: true}, event.Prompt{Text: "hello"}},
		Files:  map[string]string{"headless-1.log": "printed\x1b[2J\n"},
	})
	c.Seal("two__plain__r1", analysistest.Attempt{
		Attempt: evidence.Attempt{Reason: event.PromptMangled},
		Events:  []any{event.Failure{Reason: event.PromptMangled, Prompt: "mail @home", Screen: "screens/001.txt"}},
		Files:   map[string]string{"screens/001.txt": "> mail @home.txt\n\fnotes"},
	})
	page := mustReport(t, c.Dir)

	b.open(page, "#run=one__plain__r1")
	assert.Equal(t, strings.Join([]string{
		"The client starts", "The client's own requests: title", "◆ Prompt Is it alive?", "The model is offered lab/pulse (revision A)",
		"Scripted model 10 tokens in, 2 out, cost 0.25 · I will look.", "Call 1: lab/pulse n: x y", "Call 2: patch *** Begin",
		"◆ Dialog (tool), answered once Allow pulse?", "Error from call 2 denied", "Result of call 1 alive", "The canary token reaches the model",
		"Scripted model 20 tokens in, 3 out · It is alive.", "finally", "The plan's command “tests” fails with status 1",
	}, "\n"), strings.ReplaceAll(strings.Join(b.texts(".talk > li"), "\n"), " 0.0 s", ""))
	assert.Equal(t, []string{"$ sh check 1 failed", "changed ~/work/a (+1 −0)", "@@ -0,0 +1 @@ +new line"}, b.texts(".ending pre"))
	b.open(page, "#run=one__plain__r1&event=5")
	b.click(".tabs button:last-child")
	assert.Contains(t, b.texts(".events dd"), "lab/pulse (revision A), Bash")

	b.open(page, "#run=one__plain__r2")
	assert.Equal(t, []string{`printed\x1b[2J`}, b.texts(".output pre"))
	b.open(page, "#run=two__plain__r1")
	assert.Equal(t, []string{"mail @home", "> mail @home.txt"}, b.texts(".typing pre"))
}

// testSmallScreens opens a dialog at the foot of a screen of 120 by 50.
func testSmallScreens(t *testing.T, b *browser, _ string) {
	c := analysistest.New(t, fmt.Sprintf(reportPlan, "study"), nil)
	cast := `{"version":2,"width":120,"height":50}` + "\n" + `[0.5,"o","` + strings.Repeat(`row\r\n`, 49) + strings.Repeat("Allow the tool? ", 7) + `END"]` + "\n"
	c.Seal("one__plain__r1", analysistest.Attempt{
		Events: []any{event.ClientOpen{Recording: "terminal-1.cast"}, time.Second, event.Dialog{Kind: "tool"}}, Files: map[string]string{"terminal-1.cast": cast},
	})
	page := mustReport(t, c.Dir)
	for _, size := range [][2]int64{{1366, 657}, {390, 700}} {
		b.sized(size[0], size[1])
		b.open(page, "")
		assert.Equal(t, true, b.eval(`document.documentElement.scrollWidth <= innerWidth`), size)
		b.open(page, "#run=one__plain__r1")
		b.text(".screen")
		assert.Equal(t, true, b.eval(`{
			const row = document.querySelector('.screen > div:last-of-type');
			const end = [...row.lastChild.getClientRects()].at(-1);
			row.contains(document.elementFromPoint(end.right - 4, end.bottom - 4)) && parseFloat(getComputedStyle(row).fontSize) >= 11 }`), size)
	}
}
