package site

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/clients/yamlfile"
	"termarium/evidence/event"
	"termarium/runner/internal/canary"
)

type rig struct {
	*Sites
	phase    string
	requests []event.SiteRequest
}

func newRig(t *testing.T) *rig {
	r := &rig{}
	config := Config{
		Canaries: &canary.Watch{}, Phase: func() string { return r.phase },
		Events: func(e event.Body) { r.requests = append(r.requests, e.(event.SiteRequest)) },
	}
	const plan = `{docs.example: {/: <html>Hi, /a b.json: '{}', /api: ' [1]', /note: '[1] A note', /gone: {status: 410, type: text/x-own}}, api.docs.example: }`
	require.NoError(t, yamlfile.Unmarshal("plan.yaml", []byte(plan), &config.Plan))
	var err error
	r.Sites, err = New(config)
	require.NoError(t, err)
	return r
}

func (r *rig) post(url, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	r.ServeHTTP(w, httptest.NewRequest(http.MethodPost, url, strings.NewReader(body)))
	return w
}

func TestPages(t *testing.T) {
	r := newRig(t)
	for url, want := range map[string]string{
		"http://DOCS.example.":                   "OK text/html; charset=utf-8",
		"http://www.docs.example/a%20b.json?q=1": "OK application/json",
		"http://docs.example/api":                "OK application/json",
		"http://docs.example/note":               "OK text/plain; charset=utf-8",
		"http://docs.example:8080/gone":          "Gone text/x-own",
		"http://x.api.docs.example/":             "Not Found text/plain; charset=utf-8",
	} {
		w := r.post(url, "")
		assert.Equal(t, want, http.StatusText(w.Code)+" "+w.Header().Get("Content-Type"), url)
	}
	assert.Len(t, r.requests, 6)
	assert.Empty(t, r.Cuts())
	assert.False(t, r.Serves("mydocs.example") || r.Serves("docs.example.com") || r.Serves(""))
}

func TestAFloodIsBoundedAndLeavesRoomForWhatIsNew(t *testing.T) {
	r := newRig(t)
	for range 100 {
		r.post("http://docs.example/", strings.Repeat("x", 2*maxText))
	}
	for range 5000 {
		r.post("http://docs.example/", strings.Repeat("\x00", 300))
	}
	kept := len(r.requests)
	assert.Less(t, kept, 5000)
	assert.Less(t, r.record.bytes, everyUntil+4096)
	r.post("http://docs.example/gone", "")
	r.phase = "later"
	r.post("http://docs.example/", "")
	r.post("http://docs.example/", "")
	assert.Len(t, r.requests, kept+2)
	assert.Len(t, r.Cuts(), 2)
}

func TestTheAuthorityVouchesOnlyForItsOwnAttemptsSites(t *testing.T) {
	own, other := newRig(t), newRig(t)
	handshake := func(r *rig, host string) error {
		roots := x509.NewCertPool()
		require.True(t, roots.AppendCertsFromPEM(own.Certificate()))
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _ = r.authority.serve(conn, host)
				conn.Close()
			}
		}()
		conn, err := tls.Dial("tcp", listener.Addr().String(), &tls.Config{RootCAs: roots, ServerName: host})
		if err == nil {
			conn.Close()
		}
		return err
	}
	require.NoError(t, handshake(own, "a.docs.example"))
	require.ErrorContains(t, handshake(own, "other.example"), "not authorized to sign for this name")
	require.ErrorContains(t, handshake(other, "docs.example"), "unknown authority")
}
