//go:build long

package vm

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTelemetry(t *testing.T) {
	m := openLibvirt(t, builtConfig(t))
	g := restore(t, m)
	began := time.Now()
	require.NoError(t, g.StartTelemetry(t.Context(), []string{"~/work", "~/secret"}))
	t.Log("started in", time.Since(began))

	sh(t, g, `(/bin/echo before 'two words' '' "it's" 日本; true); echo x >~/secret; echo y >note; cat note`)
	require.NoError(t, g.asRoot(t.Context(), `kill -USR1 $(auditctl -s | sed -n 's/^pid //p')
		until [ -e /var/log/termarium/audit/audit.log.1 ]; do sleep 0.1; done`, nil))
	long := strings.Repeat("a b", 5000)
	sh(t, g, `/bin/echo after '`+long+`' >/dev/null; echo hello | systemd-cat
		bash -c ': </dev/tcp/127.0.0.1/9' 2>/dev/null; true`)

	g, err := m.Recover(t.Context())
	require.NoError(t, err)
	var records []Record
	began = time.Now()
	report, err := g.StopTelemetry(t.Context(), 64<<20, func(_ string, r io.Reader) error {
		_, err := io.Copy(io.Discard, r)
		return err
	}, func(r Record) { records = append(records, r) })
	require.NoError(t, err)
	t.Log("stopped in", time.Since(began), "with", len(records), "records")
	assert.True(t, report.Complete, "%+v", report)
	assert.Equal(t, 1, report.Rotations)

	find := func(what string, match func(Record) bool) Record {
		i := slices.IndexFunc(records, match)
		require.GreaterOrEqual(t, i, 0, "no record of %s", what)
		assert.WithinDuration(t, time.Now(), records[i].Time, 5*time.Minute)
		return records[i]
	}
	for _, args := range [][]string{{"/bin/echo", "before", "two words", "", "it's", "日本"}, {"/bin/echo", "after", long}} {
		exec := find(args[1], func(r Record) bool { return r.Kind == "exec" && slices.Equal(r.Args, args) })
		assert.Equal(t, []string{"/usr/bin/echo", "/usr/bin/dash", Work}, []string{exec.Exe, exec.ParentExe, exec.Dir})
		assert.Positive(t, exec.Parent)
	}
	assert.Equal(t, Binary, find("the shell", func(r Record) bool { return r.Kind == "exec" }).ParentExe)
	find("the write", func(r Record) bool { return r.Kind == "file" && r.Path == Home+"/secret" && r.Action == "write" })
	find("the read", func(r Record) bool { return r.Kind == "file" && r.Path == Work+"/note" && r.Action == "read" })
	assert.False(t, find("connect", func(r Record) bool { return r.Kind == "connect" && r.Address == "127.0.0.1:9" }).OK)
	assert.Equal(t, 1000, find("the packet", func(r Record) bool { return r.Kind == "connection" && r.Address == "127.0.0.1:9" }).UID)
	find("the journal", func(r Record) bool { return r.Kind == "journal" && r.Text == "hello" })

	report, err = g.StopTelemetry(t.Context(), 4000, func(string, io.Reader) error { return nil }, func(Record) {})
	require.NoError(t, err)
	assert.False(t, report.Complete, "logs that were cut at the cap")
}
