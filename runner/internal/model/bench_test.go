package model_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"termarium/clients"
	"termarium/evidence/event"
	"termarium/plans"
	"termarium/runner/internal/model"
)

// largeRequest has 100 KB of tools.
func largeRequest() string {
	var tools strings.Builder
	for i := range 40 {
		fmt.Fprintf(&tools, `{"name":"t%d","description":"%s","input_schema":{"type":"object"}},`, i, strings.Repeat("word ", 500))
	}
	return strings.Replace(dialects["anthropic"].request, `"tools":[`, `"tools":[`+tools.String(), 1)
}

// BenchmarkForwarding sets the endpoint against a direct call, on a reply of 200 deltas that come 2 ms apart. It
// reports medians: the time added to the first byte, and the ratio for the whole stream.
func BenchmarkForwarding(b *testing.B) {
	const deltas, gap = 200, 2 * time.Millisecond
	d := dialects["anthropic"]
	start, rest, _ := strings.Cut(streams["anthropic"], "\n")
	r, upstream := forward(b, d, func(w http.ResponseWriter, got *http.Request) {
		_, _ = io.Copy(io.Discard, got.Body)
		began, text := time.Now(), start
		for i := range deltas + 1 {
			_, _ = io.WriteString(w, asEvents(text))
			w.(http.Flusher).Flush()
			time.Sleep(time.Until(began.Add(time.Duration(i+1) * gap)))
			text = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"word "}}`
		}
		_, _ = io.WriteString(w, asEvents(rest))
	})
	body := strings.Replace(largeRequest(), "MORE", "", 1)
	first, whole := map[string][]time.Duration{}, map[string][]time.Duration{}
	for b.Loop() {
		for _, url := range []string{upstream.URL, r.url} {
			began := time.Now()
			response, err := http.Post(url+d.path, "application/json", strings.NewReader(body))
			require.NoError(b, err)
			_, err = response.Body.Read(make([]byte, 1))
			require.NoError(b, err)
			first[url] = append(first[url], time.Since(began))
			_, _ = io.Copy(io.Discard, response.Body)
			whole[url] = append(whole[url], time.Since(began))
			response.Body.Close()
		}
		r.log.Reset()
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(median(first[upstream.URL]), "direct-first-ms")
	b.ReportMetric(median(first[r.url])-median(first[upstream.URL]), "added-first-ms")
	b.ReportMetric(median(whole[r.url])/median(whole[upstream.URL]), "whole-ratio")
}

type byteCount int

func (n *byteCount) Write(p []byte) (int, error) {
	*n += byteCount(len(p))
	return len(p), nil
}

// BenchmarkLongConversation makes 500 requests, each with one more call and its result of 2 KB. It reports the
// endpoint's live memory at the end over that after 50, and the size of the log.
func BenchmarkLongConversation(b *testing.B) {
	d := dialects["anthropic"]
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, got *http.Request) {
		_, _ = io.Copy(io.Discard, got.Body)
		_, _ = io.WriteString(w, asEvents(streams["anthropic"]))
	}))
	defer upstream.Close()
	profile, err := clients.Library{}.Load(d.client)
	require.NoError(b, err)
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	step := "," + strings.NewReplacer("ID", "toolu_1", "pong", strings.Repeat("word ", 400)).Replace(d.more)
	for b.Loop() {
		var logged byteCount
		m, err := model.New(model.Config{
			Plan: &plans.Model{Upstream: &plans.Upstream{API: d.family, URL: upstream.URL}}, Profile: profile, Log: &logged, Events: func(event.Body) {},
		})
		require.NoError(b, err)
		var early float64
		for i := range 500 {
			body := strings.Replace(largeRequest(), "MORE", strings.Repeat(step, i), 1)
			m.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, d.path, strings.NewReader(body)))
			if i == 49 {
				early = live()
			}
		}
		late := live()
		b.ReportMetric(late/early, "memory-ratio")
		b.ReportMetric((late-early)/1e3, "grown-KB")
		b.ReportMetric(float64(logged)/1e6, "log-MB")
		require.NoError(b, m.Close())
	}
}
