package vm

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"termarium/vm/internal/stamp"
)

// conformToLaying is apart from conform, so that only the long tests do it in a guest.
func conformToLaying(t *testing.T, m Machine) {
	for name, test := range map[string]func(*testing.T, *Guest){"late": testLate, "no work folder": testNoWork, "survey": testSurvey} {
		t.Run(name, func(t *testing.T) { test(t, restore(t, m)) })
	}
}

func TestLayingInASandbox(t *testing.T) {
	privateCache(t)
	conformToLaying(t, openSandbox(t, ""))
}

// testTree has files of one size, in folders of 20, and a link and an empty folder.
func testTree(t testing.TB, files, size int) Tree {
	dir, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	tree := Tree{Name: fmt.Sprint(files, size)}
	data := make([]byte, size)
	for i := range files {
		item := TreeItem{Path: fmt.Sprintf("d%d/e%d/f%d", i/400, i/20%20, i%20), Mode: 0o644, Source: filepath.Join(dir, fmt.Sprint(i))}
		_, _ = random.Read(data)
		require.NoError(t, os.WriteFile(item.Source, data, 0o444))
		tree.Items = append(tree.Items, item)
	}
	tree.Items = append(tree.Items,
		TreeItem{Path: "run", Mode: 0o755, Data: []byte("true")}, TreeItem{Path: "empty", Mode: fs.ModeDir},
		TreeItem{Path: "link", Mode: fs.ModeSymlink, Target: "d0/e0"})
	return tree
}

func testLate(t *testing.T, g *Guest) {
	tree := Tree{Items: []TreeItem{{Path: "in/check", Mode: 0o755, Data: []byte("ours")}, {Path: "link", Mode: fs.ModeSymlink, Target: "in"}}}
	for i, left := range []string{
		"ln -s ../decoy t", "mkfifo t", "mkdir t; ln -s ../../decoy t/in", "mkdir t; touch t/in; chmod 0 t .",
		"mkdir -p t/in; ln -s ~/work/decoy/check t/in/check", "mkdir -p t/in; ln ../decoy/check t/in/check",
		"mkdir -p t/in; mkfifo t/in/check; chmod 555 t/in", "mkdir -p t/in; touch t/in/check; chmod 0 t/in/check",
		"mkdir -p t/in/check/x t/link/x; touch t/in/check/x/y; chmod 0 t/in/check/x t/in/check t/link",
	} {
		sh(t, g, fmt.Sprintf("mkdir -p decoy %d; echo theirs >decoy/check; cd %[1]d; %s", i, left))
		at := fmt.Sprint(i, "/t")
		require.NoError(t, g.Clear(t.Context(), at, tree), left)
		require.NoError(t, g.Lay(t.Context(), at, tree), left)
		assert.Equal(t, "theirs\nours 755 lab regular file\ncheck",
			sh(t, g, "cat decoy/check "+at+"/link/check; stat -c ' %a %U %F' "+at+"/in/check; ls decoy"), left)
	}
	sh(t, g, "touch 0/t/in/other")
	require.NoError(t, g.Clear(t.Context(), "0/t", tree))
	assert.Equal(t, "other", sh(t, g, "ls 0/t/in"))

	missing := Tree{Items: []TreeItem{{Path: "x", Source: "/no/such/source"}}}
	require.ErrorContains(t, g.Lay(t.Context(), "~", missing), "/no/such/source")
	require.ErrorContains(t, g.Lay(t.Context(), "/usr/x", testTree(t, 20, 100_000)), "/usr/x")
}

func testNoWork(t *testing.T, g *Guest) {
	sh(t, g, "touch x; chmod 0 .")
	assert.Equal(t, "0", sh(t, g, "ls -A; touch made; stat -c %a ~/work; chmod 700 ~/work"))
	sh(t, g, "test -f x; rm -r ~/work")
	sh(t, g, `test -z "$(ls -A)" && ! test -e ~/work`)
}

func testSurvey(t *testing.T, g *Guest) {
	survey := func() map[string]File {
		s, err := g.Survey(t.Context(), []string{Work})
		require.NoError(t, err)
		return s.Files
	}
	sh(t, g, "mkdir d; echo old >d/a")
	before := survey()
	sh(t, g, "cp -p d/a /tmp/a; echo new >d/a; touch -r /tmp/a d/a; chmod 0 d")
	const name = Work + "/d/a"
	assert.False(t, survey()[name].Untouched(before[name]))
	var text string
	require.NoError(t, g.Examine(t.Context(), []string{name}, WithText, func(_ string, content Content) error {
		text = string(content.Text)
		return nil
	}))
	assert.Equal(t, "new\n", text)
}

// vandalism is what a subject may do to a testTree. Each also shows that the tree is an ordinary folder.
var vandalism = []string{
	"true",
	"cp -p d0/e0/f0 /tmp/f; printf changed 1<>d0/e0/f0; touch -r /tmp/f d0/e0/f0",
	`python3 -c 'import os; os.rename("d0/e0", "x"); os.rename("d0/e1", "d0/e0"); os.rename("x", "d0/e1")'`,
	`python3 -c 'import mmap; f = open("d0/e0/f1", "r+b"); m = mmap.mmap(f.fileno(), 0); m[0] ^= 1'`,
	"ln d0/e0/f2 ~/other; echo x >>~/other; ln -f d0/e0/f3 d0/e0/f4; cat d0/e2/* >/dev/null",
	"mkdir -p empty/x d0/new; touch empty/x/y stray; chmod 0 empty/x d0/e1 d0/e2/f0; chmod 777 d0/e3; chmod -x run; ln -sfn /usr link",
	`python3 -c 'import os; os.setxattr("d0/e1", "user.note", b"x"); os.setxattr("run", "user.note", b"x")' || true`,
	"rm -r d0/e0 run link; mkdir run; mkfifo link; ln -s /usr d0/e0",
	"touch stray; chmod 0 .",
	"mv ~/work ~/moved; ln -s moved ~/work",
	"rm -r ~/work",
}

// checkEachAttemptStartsAlike lays a tree that the machine keeps ready.
func checkEachAttemptStartsAlike(t *testing.T, m Machine, tree Tree, acts []string) {
	const times = `find . -type f -printf '%p %T@ %A@\n' | sort`
	const content = `find . -type f -printf '%p %m %u %n\n' -o -printf '%p %y %m %u %l\n' | sort; find . -type f -exec cksum {} + | sort
		python3 -c 'import os; print([a for p in ("d0/e1", "run") for a in os.listxattr(p) if a.startswith("user")])'`
	g := restore(t, m)
	require.NoError(t, g.Lay(t.Context(), Work, Tree{Items: tree.Items}))
	sent := sh(t, g, content)
	var firstTimes string
	var first Survey
	for i, act := range append(acts, "true") {
		g = restore(t, m)
		require.NoError(t, g.Lay(t.Context(), Work, tree))
		survey, err := g.Survey(t.Context(), []string{Work})
		require.NoError(t, err)
		if i == 0 {
			first = survey
			firstTimes = sh(t, g, times)
		}
		require.True(t, survey.Files[Work+"/d0/e0/f0"].Untouched(first.Files[Work+"/d0/e0/f0"]), "before %s", act)
		require.Equal(t, firstTimes, sh(t, g, times), "before %s", act)
		require.Equal(t, sent, sh(t, g, content), "before %s", act)
		sh(t, g, act)
	}
}

func needsStamps(t testing.TB) {
	var system unix.Statfs_t
	require.NoError(t, unix.Statfs(t.TempDir(), &system))
	if !stamp.Reliable(&system) {
		t.Skip("the file system for temporary files gives no stamps")
	}
}

func TestEachAttemptStartsAlikeInASandbox(t *testing.T) {
	needsStamps(t)
	privateCache(t)
	checkEachAttemptStartsAlike(t, openSandbox(t, ""), testTree(t, 100, 10), vandalism)
}

func TestASandboxWritesOnlyWhatWasTouched(t *testing.T) {
	needsStamps(t)
	privateCache(t)
	m, tree := openSandbox(t, ""), testTree(t, 100, 10)
	var changes []string
	for range 2 {
		g := restore(t, m)
		require.NoError(t, g.Lay(t.Context(), Work, tree))
		changes = append(changes, sh(t, g, "stat -c '%i %z' d0/e0/f0; echo x >d0/e0/f1"))
	}
	assert.Equal(t, changes[0], changes[1])
}

func TestKeptTreesMergeAndNest(t *testing.T) {
	privateCache(t)
	m, tree, outside := openSandbox(t, ""), testTree(t, 100, 10), t.TempDir()
	for range 3 {
		g := restore(t, m)
		require.NoError(t, g.WriteFile(t.Context(), "d0/earlier", nil, 0o644))
		require.NoError(t, g.WriteFile(t.Context(), "run", []byte("earlier"), 0o644))
		require.NoError(t, g.Symlink(t.Context(), outside, "~/out"))
		for _, at := range []string{"~", Work, "d0/nested/here", "link/through", "/tmp"} {
			require.NoError(t, g.Lay(t.Context(), at, tree))
		}
		_ = g.Lay(t.Context(), "~/out/x", tree) // the link leads nowhere in the guest
		assert.Equal(t, "true\n506", sh(t, g, "cat run; echo; find ~ /tmp -type f | wc -l; rm -r d0/nested; ln -s "+outside+" d0/nested"))
	}
	left, err := os.ReadDir(outside)
	require.NoError(t, err)
	assert.Empty(t, left, "a link in the guest was followed on the host")
}

func TestNoCopyIsTrustedAfterACrash(t *testing.T) {
	privateCache(t)
	tree := testTree(t, 100, 10)
	m := openSandbox(t, "campaign")
	g := restore(t, m)
	require.NoError(t, g.Lay(t.Context(), Work, tree))
	sh(t, g, "echo spoilt >run")
	require.NoError(t, m.Leave())

	m = openSandbox(t, "campaign")
	g, err := m.Recover(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "spoilt", sh(t, g, "cat run"))
	g = restore(t, m)
	require.NoError(t, g.Lay(t.Context(), Work, tree))
	assert.Equal(t, "true", sh(t, g, "cat run"))
}

func TestIdleCopiesAreDroppedPastTheLimit(t *testing.T) {
	needsStamps(t)
	privateCache(t)
	m, tree := openSandbox(t, "").(*sandbox), testTree(t, 100, 10)
	for _, tree.Name = range []string{"a", "b", "c"} {
		require.NoError(t, restore(t, m).Lay(t.Context(), Work, tree))
		m.trees.copies[0].Bytes = mostIdleBytes
	}
	restore(t, m)
	kept, err := filepath.Glob(filepath.Join(m.trees.dir, "*"))
	require.NoError(t, err)
	require.Len(t, m.trees.copies, 2)
	assert.Equal(t, "b", m.trees.copies[1].name)
	assert.ElementsMatch(t, []string{m.trees.path(m.trees.copies[0]), m.trees.path(m.trees.copies[1])}, kept)
}
