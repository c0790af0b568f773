package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// browser is a tab of headless Chromium that notes every request and every complaint.
type browser struct {
	ctx context.Context
	tb  testing.TB
	// fromDisk opens pages as files, as users do. Otherwise they are served on loopback, since a Chromium that is a snap
	// cannot see the tests' temporary folders.
	fromDisk bool
	isSnap   bool
	servers  map[string]*httptest.Server // by folder

	mu         sync.Mutex
	requests   []string
	complaints []string
}

func newBrowser(tb testing.TB) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		tb.Skip("chromium is not installed")
	}
	require.NoError(tb, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1400, 1000),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.WSURLReadTimeout(2*time.Minute))
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	tb.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	tb.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	tb.Cleanup(cancel)
	b := &browser{ctx: ctx, tb: tb, isSnap: strings.Contains(path, "/snap/"), servers: map[string]*httptest.Server{}}
	tb.Cleanup(func() {
		for _, server := range b.servers {
			server.Close()
		}
	})
	chromedp.ListenTarget(ctx, b.note)
	require.NoError(tb, chromedp.Run(ctx))
	return b
}

func (b *browser) note(e any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := e.(type) {
	case *network.EventRequestWillBeSent:
		if u, _ := url.Parse(e.Request.URL); u == nil || u.Scheme != "data" {
			b.requests = append(b.requests, e.Request.URL)
		}
	case *runtime.EventExceptionThrown:
		b.complaints = append(b.complaints, e.ExceptionDetails.Error())
	case *log.EventEntryAdded:
		b.complaints = append(b.complaints, e.Entry.Text)
	}
}

// seen returns what the tab has noted since the last call.
func (b *browser) seen() (requests, complaints []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	requests, complaints, b.requests, b.complaints = b.requests, b.complaints, nil, nil
	return requests, complaints
}

func (b *browser) do(actions ...chromedp.Action) {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	require.NoError(b.tb, chromedp.Run(ctx, actions...))
}

// folderURL returns the address of a folder, with a slash at its end.
func (b *browser) folderURL(dir string) string {
	if b.fromDisk {
		return (&url.URL{Scheme: "file", Path: dir + "/"}).String()
	}
	if b.servers[dir] == nil {
		b.servers[dir] = httptest.NewServer(http.FileServer(http.Dir(dir)))
	}
	return b.servers[dir].URL + "/"
}

func (b *browser) pageURL(path string) string {
	return b.folderURL(filepath.Dir(path)) + filepath.Base(path)
}

// open loads a page afresh.
func (b *browser) open(path, fragment string) {
	b.tb.Helper()
	b.do(chromedp.Navigate("about:blank"))
	b.seen()
	b.do(chromedp.Navigate(b.pageURL(path) + fragment))
}

func (b *browser) click(selector string) {
	b.tb.Helper()
	b.do(chromedp.Click(selector, chromedp.ByQuery))
}

// text waits for an element and returns all of its text.
func (b *browser) text(selector string) (text string) {
	b.tb.Helper()
	b.do(chromedp.TextContent(selector, &text, chromedp.ByQuery))
	return text
}

func (b *browser) eval(script string) (result any) {
	b.tb.Helper()
	b.do(chromedp.Evaluate(script, &result))
	return result
}

func awaited(p *runtime.EvaluateParams) *runtime.EvaluateParams { return p.WithAwaitPromise(true) }

// timeToOpen returns how long a page takes to load and to be painted.
func (b *browser) timeToOpen(path, fragment string) time.Duration {
	b.open(path, fragment)
	var milliseconds float64
	b.do(chromedp.Evaluate(`new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))`, &milliseconds, awaited))
	return time.Duration(milliseconds * float64(time.Millisecond))
}
