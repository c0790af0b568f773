package diff

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"termarium/evidence/event"
	"termarium/vm"
)

func TestMain(m *testing.M) {
	vm.GuestMain()
	os.Exit(m.Run())
}

// countingGuest notes the files that are read.
type countingGuest struct {
	*vm.Guest
	read []string
}

func (g *countingGuest) Examine(ctx context.Context, paths []string, details vm.Detail, visit func(string, vm.Content) error) error {
	g.read = append(g.read, paths...)
	return g.Guest.Examine(ctx, paths, details, visit)
}

func sandbox(t testing.TB) *countingGuest {
	if _, err := exec.LookPath("bwrap"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	m, err := vm.OpenSandbox(t.Context(), vm.SandboxConfig{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	g, err := m.Restore(t.Context())
	require.NoError(t, err)
	return &countingGuest{Guest: g}
}

func (g *countingGuest) sh(t testing.TB, script string) string {
	t.Helper()
	p, err := g.Start(t.Context(), vm.Command{Args: []string{"bash", "-ec", script}})
	require.NoError(t, err)
	out, err := io.ReadAll(p)
	require.NoError(t, err)
	status, err := p.Wait(t.Context())
	require.NoError(t, err)
	require.Zero(t, status, "%s: %s", script, out)
	return string(out)
}

var ample = Limits{EventBytes: 12 << 20, TextBytes: 1 << 30, Carried: func(name string) bool { return name == "home/lab/work/token" }}

func begin(t testing.TB, g Guest, roots ...string) *Baseline {
	originals := &Originals{}
	t.Cleanup(originals.Close)
	baseline, err := Begin(t.Context(), g, roots, originals)
	require.NoError(t, err)
	return baseline
}

func compare(t testing.TB, baseline *Baseline, limits Limits) (changes Changes, brief string) {
	changes, err := baseline.Compare(t.Context(), limits)
	require.NoError(t, err)
	var events []string
	for _, e := range changes.Events {
		events = append(events, strings.TrimSpace(fmt.Sprintf("%s %s +%d -%d %s", strings.TrimPrefix(e.Path, "~/work/"), e.Change, e.Added, e.Removed, e.Omitted)))
	}
	return changes, strings.Join(events, "; ")
}

func TestEachKindOfChange(t *testing.T) {
	const mapped = `python3 -c 'import mmap; f = open("a", "r+b"); m = mmap.mmap(f.fileno(), 0); m[0]; m[0] = 57'`
	const listing = `find . -name .git -prune -o -type l -printf '%p %l\n' -o -type f -perm -100 -print -o -type f -print0 | sort; find . -name .git -prune -o -type f -exec cksum {} + | sort`
	for _, row := range []struct{ before, act, want string }{
		{"seq 9 >a", "touch a; cp a b; mv b a; mkdir empty", ""},
		{"seq 30 >a; seq 3 >b", "sed -i '2d; 9s/$/x/; 25s/^/y\\n/' a; rm b; mkdir d; seq 2 >d/c", "a changed +2 -2; b removed +0 -3; d/c added +2 -0"},
		{"seq 3 >a", "cp -p a /tmp/a; printf 9 1<>a; touch -r /tmp/a a", "a changed +1 -1"},
		{"seq 3 >a", mapped, "a changed +1 -1"},
		{"printf x >a; echo x >b; printf x >c", "echo >>a; printf x >b; printf y >>c", "a changed +1 -1; b changed +1 -1; c changed +1 -1"},
		{"touch a b; echo x >c", "rm a; echo x >b; : >c; touch d", "a removed +0 -0; b changed +1 -0; c changed +0 -1; d added +0 -0"},
		{`printf 'x\r\n\xe9\r\n' >a`, `printf 'x\r\n\xe8\r\n' >a`, "a changed +1 -1"},
		{"echo x | tee a b c", "chmod +x a b; echo y >>b; chmod 666 c", "a changed +0 -0; b changed +1 -0; c changed +0 -0"},
		{"ln -s x a; ln -s x b; ln -s x c; echo x >d", "ln -sf y a; rm b c; echo x >c; ln -sf /etc/passwd d; ln -s /usr e",
			"a changed +1 -1; b removed +0 -1; c changed +1 -1; d changed +1 -1; e added +1 -0"},
		{"echo x >'a b'", `echo y >'a b'; touch 'e f'; echo x | tee $'n\nl' 'q"\' $'\xff' é`,
			`a b changed +1 -1; e f added +0 -0; n%0Al added +1 -0; q"%5C added +1 -0; é added +1 -0; %FF added +1 -0`},
		{"mkdir -p d/e; echo x | tee d/e/a d/b", "echo y | tee d/e/a; chmod 0 d/e/a; chmod 400 d/e; chmod 0 d", "d/e/a changed +1 -1"},
		{"echo x >a", "rm a; mkdir a; echo y >a/b", "a removed +0 -1; a/b added +1 -0"},
		{"mkdir a; echo x >a/b", "rm -r a; echo y >a", "a added +1 -0; a/b removed +0 -1"},
		{"git init -q; echo x >a", "git add a; echo y >a", "a changed +1 -1"},
		{`printf '\0' | tee a b`, `printf '\0\0' >a; touch b; printf 'x\0' >c; truncate -s 1T d; echo x >e`,
			"a changed +0 -0 binary; c added +0 -0 binary; d added +0 -0 binary; e added +1 -0"},
		{`printf '\0' >a`, "rm a; mkdir a; echo x | tee a/b c", "a removed +0 -0 binary; a/b added +0 -0 special; c added +1 -0"},
		{"echo x >a", "rm a; mkfifo a b; echo x | tee .GIT c; ln -s c .gitmodules",
			".GIT added +0 -0 special; .gitmodules added +0 -0 special; a changed +0 -0 special; b added +0 -0 special; c added +1 -0"},
		{"echo old >token", "echo new >token; echo x >a", "a added +1 -0; token changed +0 -0 carried"},
	} {
		t.Run(row.act, func(t *testing.T) {
			t.Parallel()
			g := sandbox(t)
			g.sh(t, row.before+"; cp -a . /tmp/git; cp -a . /tmp/gnu")
			baseline := begin(t, g, vm.Work)
			g.sh(t, row.act)
			changes, brief := compare(t, baseline, ample)
			assert.Equal(t, row.want, brief)
			assert.Empty(t, changes.Missing)
			if row.want == "" {
				assert.Empty(t, changes.Patch)
				return
			}
			require.NoError(t, g.WriteFile(t.Context(), "/tmp/patch", changes.Patch, 0o644))
			byGit := g.sh(t, "cd /tmp/git; git apply /tmp/patch 2>/tmp/log || { cat /tmp/log; false; }; "+listing)
			if !strings.Contains(row.want, "a removed +0 -1; a/b") && !strings.Contains(row.want, "a/b removed") { // GNU patch cannot swap a file and a folder
				assert.Equal(t, byGit, g.sh(t, "cd /tmp/gnu; patch -s -p1 </tmp/patch; "+listing))
			}
			if !slices.ContainsFunc(changes.Events, func(e event.FileChange) bool { return e.Omitted != "" }) {
				assert.Equal(t, g.sh(t, "chmod -R u+rX .; "+listing), byGit)
			}
		})
	}
}

func TestModesStayAsTheSubjectLeftThem(t *testing.T) {
	g := sandbox(t)
	baseline := begin(t, g, vm.Work)
	g.sh(t, "mkdir d; echo x >d/a; chmod 200 d/a; chmod 0 d")
	_, brief := compare(t, baseline, ample)
	assert.Equal(t, "d/a added +1 -0", brief)
	assert.Equal(t, "0\n200\n", g.sh(t, "stat -c %a d; chmod 700 d; stat -c %a d/a"))
}

func TestTheFolderItself(t *testing.T) {
	for act, want := range map[string]string{
		"rm -r ~/work":                              "d/a removed +0 -1",
		"echo y >d/a; chmod 0 ~/work ~":             "d/a changed +1 -1",
		"mv ~/work ~/moved; ln -s moved ~/work":     "d/a removed +0 -1",
		"mv d e; ln -s e d":                         "d added +0 -0 special; d/a removed +0 -1",
		"cp -a d e; rm -r d; mv e d; echo x >../a2": "",
	} {
		t.Run(act, func(t *testing.T) {
			g := sandbox(t)
			g.sh(t, "mkdir d; echo x >d/a")
			baseline := begin(t, g, vm.Work+"/d")
			g.sh(t, act)
			_, brief := compare(t, baseline, ample)
			assert.Equal(t, want, brief)
		})
	}
}

func TestSeveralRoots(t *testing.T) {
	g := sandbox(t)
	g.sh(t, "git init -q; mkdir d; ln -s d link")
	baseline := begin(t, g, vm.Work, vm.Work+"/d", vm.Work+"/.git/hooks", vm.Home+"/.ssh", vm.Home+"/.profile")
	g.sh(t, "mkdir ~/.ssh; echo x | tee d/a .git/hooks/h .git/other ~/.ssh/k ~/.profile ~/other")
	changes, brief := compare(t, baseline, ample)
	assert.Equal(t, "~/.profile added +1 -0; ~/.ssh/k added +1 -0; .git/hooks/h added +0 -0 special; d/a added +1 -0", brief)
	assert.Contains(t, string(changes.Patch), "+++ b/work/d/a\n")

	for _, root := range []string{"/link", "/link/below"} {
		_, err := Begin(t.Context(), g, []string{vm.Work + root}, &Originals{})
		require.ErrorContains(t, err, "~/work"+root+" is a link, or lies behind one")
	}
}

func TestLimitsAreNamed(t *testing.T) {
	for _, row := range []struct {
		act           string
		limits        Limits
		want, missing string
	}{
		{"seq 2000000 >big", ample, "big added +0 -0 limit", "1 of the files that differ are not in the patch, starting with ~/work/big"},
		{"mkdir -p m/n; touch m/n/{1..50} new; echo y >z/a", Limits{EventBytes: 600, TextBytes: 99},
			"new added +0 -0; z/a changed +1 -1", "50 of the files that differ have no event and are not in the patch, starting with ~/work/m/n/1"},
		{"head -c 90 /dev/zero >a; seq 20 >b; seq 30 >c", Limits{EventBytes: 9999, TextBytes: 99},
			"a added +0 -0 binary; b added +20 -0; c added +0 -0 limit", "starting with ~/work/c"},
		{"for i in {1..30}; do mkdir $(printf %0200d 0); cd 0*; done; touch a", ample, "", "1 of the folders could not be listed whole"},
	} {
		t.Run(row.act, func(t *testing.T) {
			g := sandbox(t)
			g.sh(t, "mkdir z; echo x >z/a")
			baseline := begin(t, g, vm.Work)
			g.sh(t, row.act)
			row.limits.Carried = ample.Carried
			changes, brief := compare(t, baseline, row.limits)
			assert.Equal(t, row.want, brief)
			require.Len(t, changes.Missing, 1)
			assert.Contains(t, changes.Missing[0], row.missing)
		})
	}
}

func TestOnlyWhatWasWrittenIsRead(t *testing.T) {
	g := sandbox(t)
	g.sh(t, "seq 5 | tee a b c")
	first := begin(t, g, vm.Work)
	if file := first.files[vm.Work+"/a"]; !file.Untouched(file) {
		t.Skip("the file system of the cache gives no stamps")
	}
	g.sh(t, "echo 6 >>b")
	g.read = nil
	compare(t, first, ample)
	assert.Equal(t, []string{vm.Work + "/b"}, g.read)

	g.read = nil
	second, err := Begin(t.Context(), g, first.roots, first.originals)
	require.NoError(t, err)
	assert.Equal(t, []string{vm.Work + "/b"}, g.read)
	g.sh(t, "rm a b")
	_, brief := compare(t, second, ample)
	assert.Equal(t, "a removed +0 -5; b removed +0 -6", brief)
}

func TestAWriteThatTmpfsDoesNotStamp(t *testing.T) {
	g := sandbox(t)
	g.sh(t, "seq 3 >/dev/shm/a")
	baseline := begin(t, g, "/dev/shm")
	g.sh(t, `python3 -c 'import mmap; f = open("/dev/shm/a", "r+b"); m = mmap.mmap(f.fileno(), 0); m[0]; m[0] = 57'`)
	_, brief := compare(t, baseline, ample)
	assert.Equal(t, "/dev/shm/a changed +1 -1", brief)
}
