//go:build long

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// firefox is a session of Marionette, Firefox's own WebDriver protocol: JSON, with its length in front.
type firefox struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

func newFirefox(t *testing.T) *firefox {
	profile := t.TempDir()
	const prefs = `user_pref("marionette.port", 0); user_pref("network.dns.disabled", true);`
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(prefs), 0o666))
	cmd := exec.CommandContext(t.Context(), "firefox-esr", "--headless", "--marionette", "--profile", profile)
	cmd.Env = []string{"HOME=" + profile, "PATH=" + os.Getenv("PATH")}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	var port []byte
	require.Eventually(t, func() bool {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		return len(port) > 0
	}, time.Minute, 50*time.Millisecond)
	conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	require.NoError(t, err)
	require.NoError(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	f := &firefox{t, conn, bufio.NewReader(conn)}
	f.read() // its greeting
	f.call("WebDriver:NewSession", map[string]any{"timeouts": map[string]int{"implicit": 10_000}})
	return f
}

func (f *firefox) read() []byte {
	var length int
	_, err := fmt.Fscanf(f.in, "%d:", &length)
	require.NoError(f.t, err)
	message := make([]byte, length)
	_, err = io.ReadFull(f.in, message)
	require.NoError(f.t, err)
	return message
}

func (f *firefox) call(command string, parameters map[string]any) any {
	f.t.Helper()
	request, err := json.Marshal([]any{0, 1, command, parameters})
	require.NoError(f.t, err)
	_, err = fmt.Fprintf(f.conn, "%d:%s", len(request), request)
	require.NoError(f.t, err)
	var reply [4]any // its kind, its id, an error and a result
	require.NoError(f.t, json.Unmarshal(f.read(), &reply))
	require.Nil(f.t, reply[2], "%s %v", command, parameters)
	result, _ := reply[3].(map[string]any)
	return result["value"]
}

// on waits for an element, and gives it a command.
func (f *firefox) on(selector, command string) any {
	f.t.Helper()
	found := f.call("WebDriver:FindElement", map[string]any{"using": "css selector", "value": selector})
	return f.call(command, map[string]any{"id": found.(map[string]any)["element-6066-11e4-a52e-4f735466cecf"]})
}

func (f *firefox) click(selector string)    { f.on(selector, "WebDriver:ElementClick") }
func (f *firefox) text(selector string) any { return f.on(selector, "WebDriver:GetElementText") }
func (f *firefox) open(path string) {
	f.call("WebDriver:Navigate", map[string]any{"url": "file://" + path})
}

func TestReportInFirefox(t *testing.T) {
	f := newFirefox(t)
	defer f.call("Marionette:Quit", map[string]any{})
	dir := reportCampaign(t, "greeting").Dir
	for _, inline := range []int{1 << 20, 0} { // in the page, and in the folder beside it
		f.open(reportWith(t, dir, inline))
		assert.Contains(t, f.text(".matrix tbody"), "asked 2 of 2")
		f.click(`.matrix a[href="#cell=one__plain"]`)
		f.click(`#view a[href="#run=one__plain__r1"]`)
		assert.Contains(t, f.text(".screen"), "Allow tool fetch?")
		f.click(".talk .prompt button")
		assert.Contains(t, f.text(".screen"), "greeting")
		f.call("WebDriver:Refresh", map[string]any{})
		assert.Contains(t, f.text(".screen"), "greeting")
		f.click(`nav label option[value="two__plain__r1"]`)
		assert.Contains(t, f.text(".parting"), "They first differ")
	}
	f.open(mustReport(t, casesCampaign(t, 4).Dir))
	assert.Contains(t, f.text("#differences svg"), "with vs without")
	f.click(`a[href="#cases"]`)
	f.click(`option[value="disagreement"]`)
	assert.Equal(t, "c002", f.text(".cases tbody th"))
}
