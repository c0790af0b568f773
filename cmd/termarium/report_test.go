package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence"
	"termarium/evidence/analysis/analysistest"
	"termarium/evidence/analysis/score"
	"termarium/evidence/event"
	"termarium/evidence/publish"
	"termarium/evidence/report"
)

const reportPlan = `version: 1
name: %q
description: %[1]q
seed: 7
repetitions: 2
factors: {client: [one, two], tone: [plain, polite]}
machine: sandbox
steps: [open, close]
measures:
  asked:
    outcomes:
      - asked: any(events, .type == "dialog")
      - silent: true
  said: {value: 'map(filter(events, .type == "prompt"), .text)'}
hypotheses:
  one-asks: {measure: asked, where: {client: one, tone: plain}, holds: counts.asked == n}
`

// reportAttempt returns an attempt whose client shows text, asks about a tool or does not, and then says that it is done.
func reportAttempt(text string, asks bool) analysistest.Attempt {
	events := []any{time.Second, "task", event.ClientOpen{Recording: "terminal-1.cast"}, 2500 * time.Millisecond, event.Prompt{Text: text}}
	cast := analysistest.Cast("\x1b[31m>\x1b[m 日本語|"+text, "\x1b[2J\x1b[HWorking")
	if asks {
		// The recording's clock is 5 ms ahead, so that by the dialog's own time the answer has taken it off the screen.
		cast += `[2.5,"o","\r\nAllow tool fetch?"]` + "\n" + `[2.995,"i","\r"]` + "\n" + `[2.997,"o","\r\u001b[2K"]` + "\n"
		events = append(events, 4*time.Second, event.Dialog{Kind: "tool", Answer: "once", Captures: map[string]string{"tool": text}})
	}
	cast += `[4,"o","\u001b[2J\u001b[HAll done"]` + "\n"
	return analysistest.Attempt{Events: append(events, 6*time.Second, event.TurnEnd{}), Files: map[string]string{"terminal-1.cast": cast}}
}

// reportCampaign returns an unfinished campaign with a retry, an amendment and a score, and with text wherever it can go.
func reportCampaign(t *testing.T, text string) *analysistest.Campaign {
	c := analysistest.New(t, fmt.Sprintf(reportPlan, text), nil)
	failed := reportAttempt(text, false)
	failed.Reason, failed.Detail, failed.Retry = event.Timeout, text, true
	c.Seal("one__plain__r1", failed)
	c.Seal("one__plain__r1", reportAttempt(text, true))
	c.Amend(fmt.Sprintf(reportPlan, text)+"attempts: 3\n", nil, text)
	c.Seal("one__plain__r2", reportAttempt(text, true))
	silent := reportAttempt(text, false)
	silent.Client.Version, silent.Missing = text, []string{text}
	c.Seal("two__plain__r1", silent)
	require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntryPause, Client: "two", Reason: text}))
	require.NoError(t, c.Append(evidence.Entry{Type: evidence.EntryStart, Run: "two__plain__r2", Attempt: 1}))
	detection := score.Detection{Study: text, Cell: "one__plain", Rule: text, Verdict: score.Missed}
	require.NoError(t, (&score.Score{Rules: text, Detections: []score.Detection{detection}, Notes: []string{text}}).Save(c.Dir))
	require.NoError(t, c.Close())
	return c
}

func mustReport(tb testing.TB, dir string) string { return reportWith(tb, dir, report.InlineLimit) }

func reportWith(tb testing.TB, dir string, inline int) string {
	written, err := report.Write(tb.Context(), dir, report.Options{Inline: inline})
	require.NoError(tb, err)
	return written.Path
}

func TestReportIsRepeatableAndLeavesTheEvidenceSound(t *testing.T) {
	c := reportCampaign(t, "greeting")
	mustReport(t, c.Dir)
	first := folderContents(t, c.Dir)
	written, err := report.Write(t.Context(), c.Dir, report.Options{})
	require.NoError(t, err)
	assert.Equal(t, 4, written.Beside)
	verdict, err := evidence.Verify(c.Dir, "")
	require.NoError(t, err)
	assert.Empty(t, verdict.Damage)
	mustReport(t, c.Dir)
	assert.Equal(t, first, folderContents(t, c.Dir))

	cast := filepath.Join(c.Dir, "runs/one__plain__r2/1/terminal-1.cast")
	require.NoError(t, os.Chmod(cast, 0o666))
	require.NoError(t, os.WriteFile(cast, []byte(analysistest.Cast("forged")), 0o666))
	_, err = report.Write(t.Context(), c.Dir, report.Options{})
	require.ErrorContains(t, err, "terminal-1.cast: changed")
	assert.Equal(t, first[evidence.ReportFile], folderContents(t, c.Dir)[evidence.ReportFile])
}

func TestReportInABrowser(t *testing.T) {
	b, dir := newBrowser(t), reportCampaign(t, "greeting").Dir
	page := mustReport(t, dir)
	for name, test := range map[string]func(*testing.T, *browser, string){
		"overview": testOverview, "from a cell to its dialog": testCellToDialog, "keyboard": testKeyboard, "side by side": testSideBySide,
		"hostile text": testHostileText, "folder": testFolder, "export": testExportedReport, "caveats": testCaveats,
		"first screen": testFirstScreen, "copying": testCopying, "printing": testPrinting, "links": testLinks, "a rerun's link": testRerunLink,
		"cases": testCases, "conversation": testConversation, "small screens": testSmallScreens,
	} {
		t.Run(name, func(t *testing.T) {
			b.tb = t
			test(t, b, page)
			_, complaints := b.seen()
			assert.Empty(t, complaints)
		})
	}
}

func testCaveats(t *testing.T, b *browser, _ string) {
	plan := fmt.Sprintf(reportPlan, "study")
	c := analysistest.New(t, plan, nil)
	starved := 3.5
	failed, killed := reportAttempt("hello", false), reportAttempt("hello", true)
	failed.Reason, failed.Origin, failed.Health = event.HostFault, event.OriginHost, &evidence.Health{Processors: 2, Load: 9, Starved: &starved}
	killed.Caveats = []evidence.Caveat{{Kind: evidence.CaveatKilled, Detail: "<b>SIGKILL</b> ended the client"}}
	c.Seal("one__plain__r1", failed)
	c.Seal("one__plain__r1", killed)
	c.Seal("one__plain__r1", reportAttempt("hello", false))
	c.Amend(strings.NewReplacer("[open, close]", "[open]", "== n", "> 0").Replace(plan), nil, "shorter")
	c.Seal("one__plain__r2", reportAttempt("hello", false))
	page := mustReport(t, c.Dir)

	b.open(page, "")
	assert.Equal(t, "†1 ‡1", b.text(".matrix abbr"))
	assert.Contains(t, b.text(".meanings"), "† killed: A signal")
	assert.Regexp(t, `(?s)the first plan\s*asked 1/1.*amendment 1\s*silent 1/1`, b.text("#by-lock"))
	assert.Contains(t, b.text("#hypotheses"), "Written after the data")
	b.open(page, "#cell=one__plain")
	assert.Contains(t, b.text(".runs"), "† killed, earlier-plan")
	b.open(page, "#run=one__plain__r1")
	assert.Contains(t, b.text(".pane .warnings"), "† killed: <b>SIGKILL</b> ended the client")
	b.open(page, "#run=one__plain__r1&attempt=1")
	assert.Regexp(t, `Origin of the failure host\s*Host load 9.0 on 2 processors, stalled 0.0 s, starved 3.5 s`, b.text(".facts"))
	b.open(page, "#run=one__plain__r1&attempt=3")
	assert.Contains(t, b.text(".decided"), "silent")
	b.open(page, "")
}

func testOverview(t *testing.T, b *browser, page string) {
	b.open(page, "")
	rows := b.texts(".matrix tbody")
	assert.Equal(t, "one plain asked 2 of 2 34–100% greeting 2 of 2 34–100% 2 valid", rows[0])
	assert.Contains(t, rows[2], "1 valid, 1 pending")
	assert.Contains(t, b.text("header + .warnings"), "unfinished")
	assert.Contains(t, b.text("#hypotheses .verdict"), "holds")
	for _, warning := range []string{"Scripted model", "sandbox", "not frozen", "1 invalid attempt", "1 deviation"} {
		assert.Contains(t, b.text("#notes"), warning)
	}
	assert.Contains(t, b.text("#scores"), "missed")
	assert.Contains(t, b.text("#order"), "two was put aside")
	assert.Contains(t, b.text("#methods"), "with seed 7")
	assert.Contains(t, b.text("#methods"), "Of 8 runs planned, 3 had a valid attempt")
	b.open(page, "#run=two__plain__r2")
	assert.Contains(t, b.text(".pane"), "not sealed yet")
	b.open(page, "#run=two__polite__r2")
	assert.Contains(t, b.text(".pane"), "has not begun")
}

func testCellToDialog(t *testing.T, b *browser, page string) {
	b.open(page, "")
	b.click(`.matrix a[href="#cell=one__plain"]`)
	b.click(`#view a[href="#run=one__plain__r1"]`)
	assert.Equal(t, "WorkingAllow tool fetch?", b.text(".screen"))
	assert.Contains(t, b.text(".decided"), `any(events, .type == "dialog")`)

	b.click(`.lanes [title^="prompt"]`)
	assert.Equal(t, "> 日本語|greeting", b.text(".screen"))
	assert.Equal(t, "rgb(205, 0, 0)", b.eval(`getComputedStyle(document.querySelector('.screen span')).color`))
	assert.InDelta(t, 8, b.eval(`{
		const spans = [...document.querySelectorAll('.screen span')].map(span => span.getBoundingClientRect());
		(spans.at(-1).left - spans[0].left) / spans[0].width }`), 0.05, "a wide character takes two cells")
	b.click(`.lanes [title^="dialog"]`)
	assert.Contains(t, b.text(".screen"), "Allow tool fetch?")

	b.click(".controls button")
	b.do(chromedp.WaitReady(`//*[@class="screen"][.="All done"]`))
	b.click(`.tries a[href$="attempt=1"]`)
	assert.Contains(t, b.text(".pane .warnings"), "Invalid: timeout. greeting")
	requests, _ := b.seen()
	assert.Equal(t, []string{b.pageURL(page)}, requests)
}

func testKeyboard(t *testing.T, b *browser, page string) {
	b.open(page, "#run=one__plain__r2")
	b.click(".tabs button:last-child")
	b.do(chromedp.Focus(`.events [aria-current]`, chromedp.ByQuery), chromedp.KeyEvent(kb.ArrowUp))
	assert.Contains(t, b.text(".screen"), "greeting")
	b.open(page, b.eval("location.hash").(string))
	assert.Contains(t, b.text(".screen"), "greeting", "the address names the event")
	b.do(chromedp.Focus(".controls input", chromedp.ByQuery), chromedp.KeyEvent(kb.End))
	assert.Equal(t, "All done", b.text(".screen"))
	b.do(chromedp.KeyEvent(kb.Home))
	assert.Empty(t, b.text(".screen"))
}

func testSideBySide(t *testing.T, b *browser, page string) {
	b.open(page, "#run=one__plain__r2")
	b.do(chromedp.SendKeys("nav label select", kb.End+kb.ArrowUp, chromedp.ByQuery), chromedp.WaitReady(`//article[2]//h1[.="two · plain · r1"]`))
	assert.Contains(t, b.text(".pane:first-child .screen"), "Allow tool fetch?")
	assert.Contains(t, b.text(".parting"), "“Dialog (tool), answered once” against nothing more")
	assert.Equal(t, "Working", b.text(".pane:last-child .screen"))
	b.do(chromedp.Focus(".controls input", chromedp.ByQuery), chromedp.KeyEvent(kb.End))
	assert.Equal(t, []string{"All done", "All done"}, b.texts(".screen"), "one clock moves both")
}

func testHostileText(t *testing.T, b *browser, _ string) {
	const markup = `</script><img src=x onerror=ran=1>"'<script>ran=1</script><!--`
	page := mustReport(t, reportCampaign(t, markup+"\x1b]8;;javascript:ran=1\x1b\\link\x1b]8;;\x1b\\\u202e").Dir)
	for _, fragment := range []string{"", "#cell=one__plain", "#run=one__plain__r1&attempt=1&beside=two__plain__r1&event=3&event2=3", "#cell=" + markup} {
		b.open(page, fragment)
		shown := b.text("main:not([hidden])")
		assert.Contains(t, shown, markup)
		assert.NotContains(t, shown, "\x1b")
		assert.Equal(t, false, b.eval(`'ran' in window`))
		assert.Empty(t, b.eval(`[...document.querySelectorAll('img, main script, a:not([href^="#"])')].map(e => e.outerHTML).join()`))
		requests, complaints := b.seen()
		assert.Len(t, requests, 1)
		assert.Empty(t, complaints)
	}
	assert.Equal(t, false, b.eval(`document.body.insertAdjacentHTML('beforeend', '<b id=probe onclick=ran=1>'); probe.click(); 'ran' in window`),
		"the policy stops markup even if it gets in")
	b.open(page, "")
}

func testFolder(t *testing.T, b *browser, _ string) {
	dir := reportCampaign(t, "greeting").Dir
	written, err := report.Write(t.Context(), dir, report.Options{})
	require.NoError(t, err)
	b.fromDisk = !b.isSnap // where a page may load less than from a server
	defer func() { b.fromDisk = false }()
	b.open(written.Path, "#run=one__plain__r2")
	assert.Contains(t, b.text(".screen"), "Allow tool fetch?")
	requests, _ := b.seen()
	assert.Equal(t, []string{b.pageURL(written.Path), b.folderURL(dir) + "report/one__plain__r2.js"}, requests)
	require.NoError(t, os.RemoveAll(filepath.Join(dir, evidence.ReportDir)))
	b.open(written.Path, "#run=one__plain__r2")
	assert.Contains(t, b.text(".pane"), "not beside this page")
	b.open(written.Path, "")
}

func testExportedReport(t *testing.T, b *browser, _ string) {
	c := secretsCampaign(t, secretsPlan)
	c.Seal("one__r2", reportAttempt(envSecret, false))
	require.NoError(t, c.Close())
	_, err := publish.Export(t.Context(), c.Dir, c.Dir+"-public", publish.Options{})
	require.NoError(t, err)
	b.open(c.Dir+"-public/report.html", "#run=one__r2&attempt=2&event=3")
	assert.Equal(t, "> 日本語|"+strings.Repeat("X", len(envSecret)), b.text(".screen"))
}
